"""What a server costs while nothing happens, with the model loaded and a nudge waiting. Linux only."""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from statistics import mean, median

import psutil

from benchmarks.harness import installation, verdict
from tests.support.chat import Gateway
from tests.support.embedding import MODEL_ENV, download_model

FACTS = 1000
SETTLING_SECONDS = 45  # past the first scheduled jobs, of which each worker takes some


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """With that of the children which have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def megabytes(processes: list[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in processes) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=320, help="by default, long enough for a job")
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

        samples = []
        with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bare:
            before, end = cpu_seconds(familiar.processes()), time.monotonic() + seconds
            while time.monotonic() < end:
                with suppress(psutil.NoSuchProcess):
                    samples.append((len(processes := familiar.processes()), megabytes(processes)))
                time.sleep(0.5)
            share = 100 * (cpu_seconds(familiar.processes()) - before) / seconds
            print(f"a waiting interpreter: {megabytes([psutil.Process(bare.pid)]):.0f} MB PSS")
            bare.communicate(b"\n")
    counts, sizes = zip(*samples, strict=True)
    awake = mean(count > min(counts) for count in counts)
    resting = median(size for count, size in samples if count == min(counts))
    print(f"at rest: {min(counts)} processes, {resting:.0f} MB PSS")
    print(f"while jobs ran, {awake:.1%} of the time: up to {max(counts)} processes and {max(sizes):.0f} MB")
    print(f"on average: {share:.2f}% of a core, {mean(sizes):.0f} MB")
    print(verdict(resting <= 280, "at most 280 MB at rest"))


if __name__ == "__main__":
    main()
