#!/usr/bin/env python
"""The `familiar` and `openmemory` programs. The wheel installs this file as `familiar_manage`."""

import os
import subprocess
import sys


def main() -> None:
    _ignore_pythonpath()

    from config.cli import run

    run(sys.argv)


def _ignore_pythonpath() -> None:
    """Familiar starts inside people's own projects, whose PYTHONPATH may offer another `config`."""
    foreign = os.environ.pop("PYTHONPATH", "")
    if foreign and not sys.flags.ignore_environment:
        argv = [sys.executable, *sys.orig_argv[1:]]
        if os.name == "nt":  # where `execv` would return to the caller before the command is done
            sys.exit(subprocess.call(argv))
        os.execv(sys.executable, argv)


if __name__ == "__main__":
    main()
