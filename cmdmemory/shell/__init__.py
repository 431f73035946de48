"""Reading shell commands. Nothing here knows Django."""
