"""Why did a command fail, and is it the same cause as before? Nothing here knows Django."""
