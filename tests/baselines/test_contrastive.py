"""SCR's and PCR's losses against their definitions, term by term, and their second view."""

import pytest
import torch
from oddl.baselines.pcr import proxy_loss
from oddl.baselines.scr import contrastive_loss
from oddl.baselines.views import second_view
from torch.nn import functional as F

Y = torch.tensor([0, 2, 2, 0, 2, 2])
Z = F.normalize(torch.randn(6, 4, generator=torch.Generator().manual_seed(0)))


def test_scr_averages_over_the_others_of_each_class():
    e, terms = (Z @ Z.T / 0.1).exp(), []
    for i in range(6):
        others = [a for a in range(6) if a != i]
        own = [-(e[i, p] / e[i, others].sum()).log() for p in others if Y[p] == Y[i]]
        terms.append(sum(own) / len(own))
    assert float(contrastive_loss(Z, Y, 0.1)) == pytest.approx(float(sum(terms) / 6), rel=1e-4)


def test_pcr_counts_each_class_as_often_as_it_is_present():
    e = Z.exp()
    expected = -(e[range(6), Y] / (2 * e[:, 0] + 4 * e[:, 2])).log().mean()
    assert float(proxy_loss(Z, Y)) == pytest.approx(float(expected), rel=1e-5)


def test_a_fifth_of_the_second_views_are_grey_and_some_keep_their_colour():
    x = torch.tensor([0.6, 0.4, 0.3]).view(1, 3, 1, 1).expand(2000, 3, 4, 4)
    colours = second_view(x, "photograph", torch.Generator().manual_seed(0))[:, :, 0, 0]
    assert float((colours.std(dim=1) < 0.01).float().mean()) == pytest.approx(0.2, abs=0.03)
    unchanged = (colours - x[:, :, 0, 0]).abs().amax(dim=1) < 1e-4
    assert float(unchanged.float().mean()) == pytest.approx(0.2 * 0.8, abs=0.03)
