"""Is a command harmless, and which rule allows no more than it? Nothing here knows Django."""
