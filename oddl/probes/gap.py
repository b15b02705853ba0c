"""The same trained components, asked for a prediction in other ways than Eq. 9."""

from typing import Any

import torch
from torch import Tensor

from oddl.base.errors import UserError
from oddl.base.randomness import borrowed_globals
from oddl.learning.learner import Learner
from oddl.learning.nets.linear_vae import LinearVAE, Moments
from oddl.methods.oddl.mixture import VaeMixture
from oddl.probes.probe import DIGITS, Probe
from oddl.streams import Samples, Stream
from oddl.training.evaluation import CHUNK, percent

SIDE, LATENT, RECONSTRUCTION_WEIGHT = 8, 128, 50


class GapProbe(Probe):
    estimated_seconds = 90.0

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.accuracies: dict[str, float] = {}

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        if not isinstance(learner, VaeMixture):
            raise UserError(f"The gap probe needs an ODDL, not {type(learner).__name__}.")

    @torch.no_grad()
    def at_end(self, predictor: Learner[Any], stream: Stream) -> None:
        assert isinstance(predictor, VaeMixture)
        x, y = stream.test[:]
        logits = torch.stack([c.classifier.logits(x) for c in predictor.components], dim=1)
        shares = shares_of_stream(predictor, stream.train)
        seen = torch.stack([s.labels[s.rows].bincount(minlength=stream.classes) for s in shares])
        evidences = {
            "summed": torch.cat([predictor.affinities(part) for part in x.split(CHUNK)]),
            "class_router": torch.stack([evidence_by_class(share, x) for share in shares], dim=1),
            "oracle": seen[:, y].T.float().log(),
        }
        for name, evidence in evidences.items():
            joint = evidence[:, :, None] + logits.log_softmax(dim=2)
            self.accuracies[name] = round(percent(joint.logsumexp(dim=1).argmax(dim=1), y), DIGITS)

    def result(self) -> dict[str, Any]:
        return self.accuracies


def shares_of_stream(mixture: VaeMixture[Any], train: Samples) -> list[Samples]:
    """What arrived while each component was learning."""
    growth, shares = mixture.traces["components"], list[Samples]()
    stops = [position for position, _ in growth[1:]] + [len(train)]
    for (start, count), stop in zip(growth, stops, strict=True):
        shares += [train.select(torch.arange(start, stop))] * (int(count) - len(shares))
    return shares


def evidence_by_class(share: Samples, x: Tensor) -> Tensor:
    """Under a mixture of one linear VAE for each class, which needs the labels."""
    labels, terms = share.labels[share.rows], [x.new_full((len(x),), -torch.inf)]
    with borrowed_globals():
        vae = LinearVAE(tuple(x.shape[1:]), LATENT, SIDE, RECONSTRUCTION_WEIGHT).to(x.device)
    for label in labels.unique():
        moments, of_class = Moments(), labels == label
        for images, _ in share.select(of_class).chunks(CHUNK):
            moments.add(vae.modelled(images))
        vae.maximise_elbo(*moments.mean_and_covariance())
        terms.append(vae.elbo(x) + of_class.float().mean().log())
    return torch.stack(terms).logsumexp(dim=0)
