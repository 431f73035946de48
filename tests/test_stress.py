from dataclasses import asdict

from benchmarks.stress import stress


def test_nothing_is_lost_or_doubled_through_kills(familiar):
    run, faults = stress(familiar, writers=8, operations=600, kills=6)
    assert {name: value for name, value in asdict(faults).items() if value} == {}
    assert len(run.acknowledged) > 500, run.refusals[:3]
    assert run.killed.keys() == {"web", "cluster"}
