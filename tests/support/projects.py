"""Projects for rows that tests write straight to the tables."""

from config.projects.directory import find_or_begin


def project(name):
    return find_or_begin(name) if name else None
