"""Deciding the order of results, and how far to trust them. Free of Django."""
