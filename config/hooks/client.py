"""The hook command: `python -IS client.py DATA_FOLDER [ASSISTANT [EVENT]]`, with the event on stdin.

Whatever goes wrong, it prints nothing and exits 0. The work is in delivery.py, because Python compiles a
script at every run, and a module only once.
"""

import posix
import sys

if __name__ == "__main__":
    try:
        sys.path.append(__file__.rpartition("/")[0])  # by its full name, it would load two packages first
        from delivery import main  # type: ignore[import-not-found]

        main(*sys.argv[1:])
    finally:
        posix._exit(0)
