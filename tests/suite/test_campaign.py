import os
import time

import pytest

from oddl.suite.campaign import Campaign
from oddl.suite.jobs import TrainingRequest


def progress(folder, settings, ended_ago):
    """Of ten equal runs that began 1,000 seconds ago."""
    common = {"name": "", "method": "", "benchmark": "", "extras": {}, "checkpoint": folder}
    requests = [
        TrainingRequest(
            seed=seed, settings=settings, record=folder / str(seed), seconds=5, **common
        )
        for seed in range(10)
    ]
    campaign = Campaign.of(iter(requests), None)
    campaign.started -= 1000
    for request, ago in zip(requests, ended_ago, strict=False):
        request.record.touch()
        os.utime(request.record, (time.time() - ago,) * 2)
    return campaign.progress()


@pytest.mark.parametrize(
    ("settings", "ended_ago", "expected"),
    [
        ({}, [], "0 of 10 runs done."),
        ({}, [61, 60, 1, 0], "4 of 10 runs done, about 25 min left."),
        ({"encoder": "random"}, [1, 0], "2 of 10 runs done."),
        ({"encoder": "random"}, [61, 60, 1, 0], "4 of 10 runs done, about 3 min left."),
    ],
)
def test_the_time_left_follows_the_pace_without_the_encoding(
    settings, ended_ago, expected, tmp_path
):
    assert progress(tmp_path, settings, ended_ago) == f"Overall: {expected}"
