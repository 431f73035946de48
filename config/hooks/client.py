"""The hook command: `python -IS client.py DATA_FOLDER [ASSISTANT [EVENT]]`, with the event on stdin.

Whatever goes wrong, it prints nothing and exits 0. The work is in delivery.py, because Python compiles a
script at every run, and a module only once.
"""

import os
import sys

if __name__ == "__main__":
    try:
        sys.path.append(os.path.abspath(os.path.join(__file__, "..", "..", "..")))
        from config.hooks.delivery import main

        main(*sys.argv[1:])
    finally:
        os._exit(0)
