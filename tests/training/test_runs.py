"""Settings, and the names that runs get from them."""

from typing import Annotated

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from oddl.baselines.reservoir import ReservoirReplay, ReservoirSettings

from oddl.base.errors import UserError
from oddl.base.settings import AddedLater
from oddl.training.runs import define_run


def name(method="reservoir", benchmark="split-mnist", seed=0, **changes):
    return define_run(method, benchmark, seed, changes).name


def test_every_spelling_of_a_number_gives_one_name():
    spellings = ["1e-4", "1.0e-4", "0.0001", " 1E-4"]
    values = spellings + [yaml.safe_load(text) for text in spellings]
    assert len({name(lr=value) for value in values}) == 1
    assert name(memory="2e3") == name(memory=2000.0) == name()
    assert name("oddl", threshold=2) == name("oddl", threshold="2.0")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(lr=st.floats(1e-9, 1e3), memory=st.integers(1, 10**9), rescore=st.booleans())
def test_text_and_stored_settings_give_the_same_run_again(lr, memory, rescore):
    typed = {"lr": lr, "memory": memory, "rescore": rescore}
    run = define_run("oddl-s", "split-mnist", 3, typed)
    assert name("oddl-s", seed=3, **{key: str(value) for key, value in typed.items()}) == run.name
    assert name("oddl-s", seed=3, **run.settings) == run.name


def test_lists_switches_and_none_from_text():
    changes = {"vae_widths": "[64, 32]", "rescore": "false", "check-samples": "none"}
    learner = define_run("oddl", "split-mnist", 0, changes).learner
    assert (learner.vae_widths, learner.rescore, learner.check_samples) == ((64, 32), False, None)


def test_names_ignore_case_and_separators():
    assert name("ODDL-S", "Split_MNIST", loss="Zero_One") == name("oddl-s", loss="zero-one")
    assert name("ER", protocol="CoPE") == name("reservoir")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "resevoir"}, "Did you mean 'reservoir'"),
        ({"benchmark": "split-mnst"}, "Did you mean 'split-mnist'"),
        ({"memroy": 5}, "Did you mean 'memory'"),
        ({"protocol": "gmde"}, "Did you mean 'gmed'"),
        ({"precision": "bfloat"}, "Did you mean 'bfloat16'"),
        ({"method": "oddl", "preset": "papr"}, "Did you mean 'paper'"),
        ({"benchmark": "permuted-mnist", "protocol": "cope"}, "no cope protocol; use gmed"),
        ({"lr": "fast"}, "lr='fast'.*number"),
        ({"lr": "nan"}, "finite"),
        ({"lr": 0}, "greater than 0"),
        ({"memory": 1.5}, "integer"),
        ({"memory": True}, "not a switch"),
        ({"batch_size": -1}, "batch_size"),
        ({"seed": -1}, "negative"),
        ({"method": "oddl", "memory": 0}, "memory must be at least 1"),
    ],
)
def test_mistakes_are_refused_with_their_cause(arguments, message):
    with pytest.raises(UserError, match=message):
        name(**arguments)


def test_the_name_holds_what_determines_the_run_and_nothing_else():
    others = [
        name("mir"),
        name(benchmark="fuzzy-mnist"),
        name(seed=1),
        name(dataset="mnist-5k"),
        name(precision="float32"),
        name(replay_batch=11),
    ]
    assert len({name(), *others}) == 7
    assert name(checkpoint_seconds=1) == name()


def test_a_new_revision_renames_only_its_methods_runs(monkeypatch):
    before = name(), name("finetune")
    monkeypatch.setattr(ReservoirReplay, "revision", 99)
    assert (name() == before[0], name("finetune") == before[1]) == (False, True)


def test_a_setting_added_later_keeps_old_names(monkeypatch):
    class Later(ReservoirSettings):
        dropout: Annotated[float, AddedLater(old_behaviour=0.0)] = 0.5

    old = define_run("reservoir", "split-mnist")
    monkeypatch.setattr(ReservoirReplay, "settings_type", Later)
    assert name(dropout=0) == name(**Later.as_stored(old.settings)) == old.name
    assert name() != old.name


def test_a_learner_is_told_nothing_about_tasks():
    told = define_run("oddl-s", "split-mnist").learner.model_dump()
    assert not {"tasks", "samples_per_task", "fuzzy", "dataset", "batch_size"} & told.keys()
