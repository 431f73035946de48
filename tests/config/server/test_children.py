import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from config.server.children import is_running, tied
from tests.support.tools import wait_for

FORKING = """\
import os, time
for number in range(500):
    if not os.fork():
        break
    if number == 3:
        print("under way", flush=True)
    time.sleep(0.002)
time.sleep(600)
"""


@pytest.mark.long
def test_a_child_that_is_starting_others_leaves_none(tmp_path):
    def family():
        everyone = psutil.process_iter(["cmdline"])
        return [one for one in everyone if str(tmp_path) in (one.info["cmdline"] or []) and is_running(one)]

    argv = tied([sys.executable, "-IS", "-c", FORKING, str(tmp_path)])
    try:
        with subprocess.Popen(argv, stdout=subprocess.PIPE, env={}) as keeper:
            assert keeper.stdout.readline() == b"under way\n"
            keeper.terminate()
        wait_for(lambda: not family(), 30)
    finally:
        for process in family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
