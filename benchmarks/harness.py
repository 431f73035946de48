"""What the benchmarks share: a throw-away installation, and timing beside a baseline."""

import json
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from tests.support.familiar import Familiar
from tests.support.tools import HOOK_PAYLOADS

WORDS = ["the", "with", "Ada", "tea", "bees", "Lisbon", "release", "python", "error", "北京", "café", "🙂"]


@contextmanager
def installation(database_url: str | None = None) -> Iterator[Familiar]:
    """Familiar in a temporary home folder, not yet started."""
    with tempfile.TemporaryDirectory(prefix="familiar-bench-") as folder:
        familiar = Familiar(Path(folder), database_url)
        try:
            yield familiar
        finally:
            familiar.close()


def captured_payload(name: str, **changes: Any) -> dict[str, Any]:
    """A payload that the real client sent, as a call of its own."""
    payload = json.loads((HOOK_PAYLOADS / f"{name}.json").read_text())
    return {**payload, "tool_use_id": f"toolu_{uuid.uuid4().hex}", **changes}


def process_ms(command: str | list[str], env: dict[str, str], stdin: bytes = b"") -> float:
    """Wall time of a whole process. A string runs through the shell, as the client runs a hook."""
    started = time.perf_counter()
    subprocess.run(
        command, shell=isinstance(command, str), env=env, input=stdin, stdout=subprocess.DEVNULL, check=True
    )
    return (time.perf_counter() - started) * 1000


def hook_ms(familiar: Familiar, payload: dict[str, Any], command: str = "") -> float:
    """Wall time of a hook. Then, as in a model's turn, the server ends the work that follows its answer."""
    taken = process_ms(command or familiar.hook_command(), familiar.env, json.dumps(payload).encode())
    with suppress(httpx.TransportError):  # the server may be down on purpose
        familiar.api.get("/healthz")
    return taken


def p95(samples: Sequence[float]) -> float:
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def verdict(met: bool, target: str) -> str:
    return f"{'meets' if met else 'MISSES'} the target ({target})"
