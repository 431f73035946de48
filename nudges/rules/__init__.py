"""Decisions about nudges, as pure functions that know nothing of Django."""
