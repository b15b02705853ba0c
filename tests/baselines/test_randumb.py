import torch

from tests.baselines.small import batch, learner


def test_features_approximate_the_rbf_kernel_on_standardised_pixels():
    x, _ = batch([0] * 8)
    z = learner("randumb", features=3000, pixel_deviation=0.4).embed(x)
    standardised = x.flatten(1) / 0.4
    kernel = (-torch.cdist(standardised, standardised).square() / 16).exp()
    torch.testing.assert_close(z @ z.T, kernel, rtol=0, atol=0.06)


def test_shrinkage_matches_a_hand_worked_value():
    # m = 2 and a = 2.5, so with n = 25: ρ = (2.5 + 4) / (26 × (2.5 − 2)) = 1/2.
    randumb = learner("randumb", features=2, shrinkage=0.2)
    randumb.counts[0] = 25
    covariance = torch.tensor([[2.0, 1], [1, 2]])
    randumb.shrink(covariance)
    torch.testing.assert_close(covariance, torch.tensor([[1.8, 0.4], [0.4, 1.8]]))


def test_flip_learns_each_mirror_as_one_more_sample():
    x, y = batch([0, 1, 2, 3] * 5)
    flipping, plain = (learner("randumb", features=32, flip=flip) for flip in (True, False))
    flipping.learn(x, y)
    plain.learn(torch.cat([x, x.flip(3)]), y.repeat(2))
    weights = [model.predictor().weights for model in (flipping, plain)]
    torch.testing.assert_close(*weights, rtol=1e-3, atol=1e-3)
