import time

import pytest

from oddl.suite.jobs import Job
from oddl.suite.runner import Runner


def progress(settings, ended_ago):
    """Of ten equal runs that began 1,000 seconds ago."""
    common = {"method": "", "benchmark": "", "record": "", "extras": {}, "checkpoint": ""}
    runner = Runner("cpu", deadline=None)
    for seed in range(10):
        runner.jobs[str(seed)] = Job(
            name=str(seed), seed=seed, settings=settings, seconds=5, **common
        )
    runner.started -= 1000
    runner.ends = {str(seed): time.time() - ago for seed, ago in enumerate(ended_ago)}
    return runner.progress()


@pytest.mark.parametrize(
    ("settings", "ended_ago", "expected"),
    [
        ({}, [], "0 of 10 runs done."),
        ({}, [61, 60, 1, 0], "4 of 10 runs done, about 25 min left."),
        ({"encoder": "random"}, [1, 0], "2 of 10 runs done."),
        ({"encoder": "random"}, [61, 60, 1, 0], "4 of 10 runs done, about 3 min left."),
    ],
)
def test_the_time_left_follows_the_pace_without_the_encoding(settings, ended_ago, expected):
    assert progress(settings, ended_ago) == f"Overall: {expected}"
