from oddl.probes.gap import GapProbe
from oddl.training.loop import train
from oddl.training.runs import define_run


def test_true_boundaries_give_a_component_a_task_and_the_oracle_finds_it():
    settings = {"dataset": "mnist-5k", "samples_per_task": 100, "memory": 50, "preset": "tiny"}
    settings |= {"at_boundaries": True, "final_epochs": 5, "evaluate": "end"}
    probe = GapProbe(0)
    record = train(define_run("oddl", "split-mnist", 0, settings), watchers=[probe])
    assert record.uses_boundaries
    assert record.traces["components"] == [(100 * task, task + 1) for task in range(5)]
    found = probe.result()
    # Its own VAEs have had a dozen updates.
    assert found["summed"] < 60 < found["class_router"] < found["oracle"]
    assert found["oracle"] > 90
