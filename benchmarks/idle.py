"""What a server costs while nothing happens, with the model loaded and a nudge waiting. Linux only."""

import argparse
import subprocess
import sys
import time

import psutil

from benchmarks.harness import installation, verdict
from tests.support.chat import Gateway
from tests.support.embedding import MODEL_ENV, download_model

FACTS = 1000
SETTLING_SECONDS = 45  # past the first scheduled jobs, of which each worker takes some


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def megabytes(processes: list[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in processes) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120, help="how long to watch it")
    seconds = parser.parse_args().seconds
    download_model()
    with installation() as familiar, Gateway() as gateway:
        gateway.settings = {"enabled": True, "message": "Check in", "intervalMin": 600, "intervalMax": 900}
        gateway.say()
        familiar.env |= MODEL_ENV | {"CHAT_API": gateway.url}
        familiar.start()
        for number in range(FACTS):
            familiar.tool("capture_fact", content=f"Box {number} in the attic holds {number * 7} photographs")
        familiar.tool("consolidate")
        time.sleep(SETTLING_SECONDS)
        if not familiar.tool("search_knowledge", query="pictures upstairs")["results"]:
            sys.exit("A search by meaning found nothing, so the model is not loaded.")

        processes = familiar.processes()
        with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bare:
            before = cpu_seconds(processes)
            time.sleep(seconds)
            share, memory = 100 * (cpu_seconds(processes) - before) / seconds, megabytes(processes)
            print(f"a waiting interpreter: {megabytes([psutil.Process(bare.pid)]):.0f} MB PSS")
            bare.communicate(b"\n")
    print(f"Familiar's {len(processes)} processes: {share:.2f}% of a core, {memory:.0f} MB PSS")
    print(verdict(len(processes) <= 10 and memory <= 280, "at most 10 processes and 280 MB"))


if __name__ == "__main__":
    main()
