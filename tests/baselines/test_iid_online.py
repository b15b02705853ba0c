from oddl.base.state import CPU
from oddl.training.contract import SHAPES, write_toy_data
from oddl.training.loop import Training
from oddl.training.runs import define_run


def test_gets_the_samples_of_finetune_with_the_tasks_mixed(tmp_path):
    data = str(write_toy_data(tmp_path / "toy.npz", SHAPES["grey"]))
    (ordered_x, ordered_y), (mixed_x, mixed_y) = (
        Training(define_run(method, data), CPU, []).stream.train[:]
        for method in ("finetune", "iid-online")
    )
    assert ordered_x.unique(dim=0).equal(mixed_x.unique(dim=0))
    assert len(ordered_y[:20].unique()) == 2
    assert len(mixed_y[:20].unique()) > 4
