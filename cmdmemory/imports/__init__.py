"""Bringing past commands in. To add a format, write its reader and name it in `importing.FORMATS`."""
