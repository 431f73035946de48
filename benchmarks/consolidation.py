"""What the heuristic takes to consolidate one fact, in a small store and in a large one."""

import argparse
import os
import random
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from multiprocessing import get_context
from string import Formatter

import django

from benchmarks.harness import installation, verdict
from tests.support import postgres

SHAPES = (
    "I like {thing}",
    "I no longer like {thing}",
    "I bought a {thing} for {name} last week",
    "I am allergic to {thing}",
    "I need to ask {name} about the {thing} tomorrow",
    "I switched from {product} to {product} for {thing}",
    "My favourite {thing} is {name}",
    "{name} lives in {city}",
    "{name} moved to {city}",
    "{name} works at {name}",
    "{name} visited {city} with {name} in {year}",
    "{name} prefers {thing} over {thing}",
    "{name} says that the {thing} near the {thing} is better than the old {thing}, but {name} disagrees",
    "Project {name} uses {product} {number}",
    "We upgraded {name} to {product} {number}",
    "The {thing} timeout is {number} seconds",
    "The {thing} review is on March {number}",
    "我喜欢{han}",
    "王{han}住在{han_city}",
    "王{han}搬到{han_city}了",
    "{han}项目的端口是 {year}",
)
SYLLABLES = ("ka", "lo", "mi", "ra", "ten", "vi", "so", "dan", "el", "nu", "bor", "shi", "ga", "pel", "tu")
CHARACTERS = "明华云山河星晨光雨雪松竹梅兰海天青石金玉风林春秋宁安乐文武"


def make_facts(count: int) -> list[str]:
    """Names and things follow Zipf's law, so some are in thousands of facts, and many facts collide."""
    words = ["".join(parts) for parts in product(SYLLABLES, repeat=4)]
    chance = random.Random(0)
    chance.shuffle(words)
    choices = {
        "name": [word.title() for word in words[:20_000]],
        "thing": words[20_000:],
        "han": ["".join(pair) for pair in product(CHARACTERS, repeat=2)],
        "city": ["Lisbon", "Berlin", "Oslo", "Denver", "Kyoto", "Nairobi", "Lima", "Toronto", "Mumbai"],
        "han_city": ["北京", "上海", "成都", "杭州", "武汉"],
        "product": ["Python", "Redis", "PostgreSQL", "MySQL", "React", "Vue", "Vim", "Emacs"],
        "number": [str(number) for number in range(2, 29)],
        "year": [str(year) for year in range(1990, 2025)],
    }
    odds = {
        kind: list(accumulate(1 / rank for rank in range(1, len(found) + 1)))
        for kind, found in choices.items()
    }
    return [
        "".join(
            text + (chance.choices(choices[kind], cum_weights=odds[kind])[0] if kind else "")
            for text, kind, _, _ in Formatter().parse(shape)
        )
        for shape in chance.choices(SHAPES, k=count)
    ]


def measure(env: dict[str, str], size: int) -> tuple[float, float]:
    """Seconds per fact, by the clock and of CPU. It gets a new process, so that no size finds warm caches."""
    os.environ.clear()
    os.environ.update(env, DJANGO_SETTINGS_MODULE="config.settings")
    django.setup()
    from knowledge.consolidation.run import consolidate
    from knowledge.memory.captures import new_capture
    from knowledge.models import Capture, Conflict

    start = datetime.now(UTC) - timedelta(minutes=size)
    captures = (
        new_capture(content=text, occurred_at=start + timedelta(minutes=number))
        for number, text in enumerate(make_facts(size))
    )
    Capture.objects.bulk_create(captures, batch_size=500)
    wall, processor = time.perf_counter(), time.process_time()
    run = consolidate()
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    assert run and run.facts_in == size
    print(
        f"{size:>9,} captures: {wall:6.1f} s; each {wall / size * 1000:.2f} ms "
        f"({processor / size * 1000:.2f} ms of this process's CPU); {run.facts_graduated:,} facts, "
        f"{run.facts_rejected:,} repeats, "
        f"{Conflict.objects.count():,} conflicts, {run.entities_created:,} entities",
        flush=True,
    )
    return wall / size, processor / size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000, 100_000], help="numbers of facts")
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL server")
    options = parser.parse_args()
    costs = []
    for size in sorted(options.sizes):
        with (
            installation(postgres.create_database() if options.postgres else None) as familiar,
            ProcessPoolExecutor(1, get_context("spawn")) as pool,
        ):
            familiar.run("init")
            costs.append(pool.submit(measure, familiar.env, size).result())
    for name, small, large in zip(("time", "CPU"), costs[0], costs[-1], strict=True):
        ratio = large / small
        print(f"Per fact, the largest takes {ratio:.2f}x the {name}; {verdict(ratio <= 1.5, 'at most 1.5x')}")


if __name__ == "__main__":
    main()
