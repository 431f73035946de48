"""Runs django-q2's `qcluster`, after importing the module that its argument names.

Where django-q2 forks, its workers then share that module, and need not each spend a second on it.
"""

import sys
from importlib import import_module

import django
from django.core.management import call_command

if __name__ == "__main__":
    django.setup()
    import_module(sys.argv[1])
    call_command("qcluster")
