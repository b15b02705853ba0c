import pytest
import torch

from tests.baselines.small import batch, learner


def test_matches_a_hand_worked_discriminant():
    # Means 1 and 5 with variance 1, so the boundary is at 3. Class 1 never appears.
    slda = learner("slda", (1, 1, 1), classes=3)
    slda.learn(torch.tensor([0.0, 2, 4, 6]).view(4, 1, 1, 1), torch.tensor([0, 0, 2, 2]))
    solved = slda.predictor()
    assert solved.weights[0, [0, 2]].tolist() == pytest.approx([1, 5])
    assert solved.biases[[0, 2]].tolist() == pytest.approx([-0.5, -12.5])
    assert solved.predict(torch.tensor([-9, 2.9, 3.1]).view(3, 1, 1, 1)).tolist() == [0, 0, 2]


@pytest.mark.parametrize("memory", [0, 25, 1000])
def test_equals_batch_lda_whatever_the_memory(memory):
    shape = (1, 24, 24)  # more pixels than one band of the matrix has rows
    x, y = batch([0, 1, 1, 2] * 20, shape)
    slda = learner("slda", shape, classes=3, memory=memory, shrinkage=0.1)
    for part in zip(x.split(10), y.split(10), strict=True):
        slda.learn(*part)
        assert slda.samples_stored() <= memory
    z = x.flatten(1).double()
    means = torch.stack([z[y == label].mean(dim=0) for label in range(3)])
    covariance = 0.9 * (z - means[y]).T.cov(correction=0) + 0.1 * torch.eye(576)
    torch.testing.assert_close(slda.predictor().weights, torch.linalg.solve(covariance, means.T))


def test_large_images_are_averaged_down():
    slda = learner("slda", (1, 2, 4), max_side=2)
    assert slda.embed(torch.arange(8.0).view(1, 1, 2, 4)).tolist() == [[0.5, 2.5, 4.5, 6.5]]


@pytest.mark.parametrize("scale", [1e4, 1e7, 1e20])
def test_large_repeated_features_do_not_drown_a_small_one(scale):
    noise = torch.randn(200, 20, generator=torch.Generator().manual_seed(0))
    y = torch.arange(200) % 2
    x = torch.cat([scale * noise[:, 1:].repeat(1, 3), noise[:, :1] + 10 * y[:, None]], dim=1)
    slda = learner("slda", (58, 1, 1), classes=2)
    slda.learn(x[:100, :, None, None], y[:100])
    assert torch.equal(slda.predictor().predict(x[100:, :, None, None]), y[100:])
