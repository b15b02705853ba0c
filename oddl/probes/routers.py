"""The router study: a mixture's classifiers and memories, behind each of several routers."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddl.base.errors import UserError
from oddl.base.randomness import borrowed_globals
from oddl.learning import moments
from oddl.learning.kernels.process import denormals_flushed
from oddl.learning.learner import Learner
from oddl.learning.nets import VAE
from oddl.learning.nets.scripts import ScriptVAE
from oddl.learning.optim import Adam, Optimizer, RMSProp, Work
from oddl.learning.patches import PatchFeatures
from oddl.methods.oddl.mixture import VaeMixture
from oddl.probes.probe import DIGITS, Probe
from oddl.probes.sources import MemoryHistory
from oddl.streams import Stream

RANK = 200
BATCH = 64
FULL_STREAM = 40_000  # a shorter one gets a share of each budget, and narrower layers
SCRIPT_UPDATES, PAPER_UPDATES, CONVOLUTIONAL_UPDATES = 800, 200, 400
PAPER_WIDTHS = (2000, 1500, 1000, 600, 300, 200)
Affinity = Callable[[Tensor], Tensor]  # from images to how well one component explains each


class RoutersProbe(Probe):
    estimated_seconds = 900.0

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.history = MemoryHistory()
        self.routers: dict[str, dict[str, float]] = {}

    def after_batch(self, learner: Learner[Any], stream: Stream) -> None:
        if not isinstance(learner, VaeMixture):
            raise UserError(f"The routers probe needs an ODDL, not {type(learner).__name__}.")
        self.history.update(learner)

    def at_end(self, predictor: Learner[Any], stream: Stream) -> None:
        assert isinstance(predictor, VaeMixture)
        memories = [stream.train[positions] for positions in self.history.memories()]
        images = [x for x, _ in memories]
        x, y = stream.test[:]
        components = range(len(predictor.components))
        right = torch.stack([predictor.classify_with(c, x) == y for c in components], dim=1)
        counts = y.new_zeros(len(components), stream.classes)  # an empty memory knows nothing
        for component, (_, labels) in enumerate(memories):
            counts[component] = labels.bincount(minlength=stream.classes)
        of_own_class = counts[:, y].T
        # A component knows a class if it held a tenth as many of it as the one that held most.
        knows = 10 * of_own_class >= of_own_class.amax(dim=1, keepdim=True).clamp(min=1)

        def score(name: str, affinities: Tensor) -> None:
            self.routers[name] = _scores(affinities, knows, right, stream.test.tasks)

        score("default", _in_parts(predictor.affinities, x))
        scale = min(1.0, len(stream.train) / FULL_STREAM)
        for name, fit in ON_PIXELS.items():
            fitted = (self._fit(fit, own, scale, f"{name}/{c}") for c, own in enumerate(images))
            score(name, torch.stack([_in_parts(affinity, x) for affinity in fitted], dim=1))
        score("patches", _in_parts(patch_density(memories, self.random("patches")), x))
        score("oracle", of_own_class.float())

    def _fit(self, fit: Callable[..., Affinity], x: Tensor, scale: float, purpose: str) -> Affinity:
        random = self.random(purpose)
        with borrowed_globals(random.initial_seed()), torch.enable_grad(), denormals_flushed():
            return fit(x, scale, random)

    def result(self) -> dict[str, Any]:
        return {"routers": self.routers}


def _scores(affinities: Tensor, knows: Tensor, right: Tensor, tasks: Tensor) -> dict[str, float]:
    per_image = affinities.argmax(dim=1, keepdim=True)
    by_task = F.one_hot(tasks).T.to(affinities) @ affinities
    per_task = by_task.argmax(dim=1, keepdim=True)[tasks]
    shares = {
        "routed": knows.gather(1, per_image),
        "per_image": right.gather(1, per_image),
        "per_task": right.gather(1, per_task),
    }
    return {key: round(100 * int(hits.sum()) / len(hits), DIGITS) for key, hits in shares.items()}


@torch.no_grad()
def _in_parts(function: Affinity, x: Tensor) -> Tensor:
    return torch.cat([function(part) for part in x.split(250)])


def _trained(optimizer: Optimizer, x: Tensor, updates: float, random: torch.Generator) -> Affinity:
    for _ in range(math.ceil(updates)):
        rows = torch.randperm(len(x), generator=random)[:BATCH].to(x.device)
        optimizer.fit_vae(x[rows], random)
    assert isinstance(optimizer.net, VAE)
    return optimizer.net.elbo


def script_vae(x: Tensor, scale: float, random: torch.Generator) -> Affinity:
    """The scripts' chains of linear layers as one matrix each way, for one of their bursts."""
    vae = ScriptVAE(tuple(x.shape[1:]), (), RANK).to(x.device)
    return _trained(RMSProp(vae, 1e-4, Work()), x, scale * SCRIPT_UPDATES, random)


def best_linear(x: Tensor, scale: float, random: torch.Generator) -> Affinity:
    """The least squared error that a linear autoencoder of that rank can reach."""
    values = x.flatten(1)
    mean = values.mean(dim=0)
    centred = values - mean
    leading = torch.linalg.eigh((centred @ centred.T).double()).eigenvectors[:, -RANK:]
    basis = torch.linalg.qr(centred.T @ leading.float()).Q

    def affinity(images: Tensor) -> Tensor:
        offsets = images.flatten(1) - mean
        return -(offsets - offsets @ basis @ basis.T).square().sum(dim=1)

    return affinity


def paper_vae(x: Tensor, scale: float, random: torch.Generator) -> Affinity:
    widths = [max(8, round(scale * width)) for width in PAPER_WIDTHS]
    vae = VAE(tuple(x.shape[1:]), widths, RANK, "squared-error").to(x.device)
    return _trained(Adam(vae, 1e-4, Work()), x, scale * PAPER_UPDATES, random)


class ConvolutionalVAE(VAE):
    """Two strided convolutions each way."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape, (), 64, "squared-error", reconstruction_weight=8)
        small = [math.ceil(side / 4) for side in shape[1:]]
        size = 32 * math.prod(small)
        encoder = nn.Sequential(
            nn.Unflatten(1, shape),
            *(nn.Conv2d(shape[0], 16, 3, 2, 1), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(size, 2 * self.latent)),
        )
        decoder = nn.Sequential(
            *(nn.Linear(self.latent, size), nn.ReLU(), nn.Unflatten(1, (32, *small))),
            *(nn.ConvTranspose2d(32, 16, 4, 2, 1), nn.ReLU()),
            nn.ConvTranspose2d(16, shape[0], 4, 2, 1),
            nn.ZeroPad2d((0, shape[2] - 4 * small[1], 0, shape[1] - 4 * small[0])),  # crops
            nn.Flatten(),
        )
        self.add_module("encoder", encoder)
        self.add_module("decoder", decoder)


def convolutional_vae(x: Tensor, scale: float, random: torch.Generator) -> Affinity:
    vae = ConvolutionalVAE(tuple(x.shape[1:])).to(x.device)
    return _trained(Adam(vae, 2e-3, Work()), x, scale * CONVOLUTIONAL_UPDATES, random)


def patch_density(memories: list[tuple[Tensor, Tensor]], random: torch.Generator) -> Affinity:
    """A Gaussian for each class in each memory, on patch features, with one covariance."""
    total = sum(len(y) for _, y in memories)
    features = PatchFeatures(filters=min(128, max(4, total // 10)))
    features.fit(memories[0][0], random)
    centre = features(memories[0][0][:250]).mean(dim=0)
    products = centre.new_zeros(len(centre), len(centre))
    sums, counts = [], []
    for x, y in memories:
        z, members = features(x) - centre, (y.unique()[:, None] == y).float()
        moments.add_products(products, z)
        sums.append(members @ z)
        counts.append(members.sum(dim=1))
    means = moments.to_covariance(products, torch.cat(sums), torch.cat(counts))
    products.diagonal().add_(0.05 * products.diagonal().mean() + 1e-6)
    weights, biases = moments.discriminants(products, means)
    biases += torch.cat([(own / own.sum()).log() for own in counts])

    def affinities(images: Tensor) -> Tensor:
        by_class = torch.addmm(biases, features(images) - centre, weights)
        by_memory = by_class.split([len(own) for own in counts], dim=1)
        return torch.stack([part.logsumexp(dim=1) for part in by_memory], dim=1)

    return affinities


ON_PIXELS = {
    "script-vae": script_vae,
    "best-linear": best_linear,
    "paper-vae": paper_vae,
    "convolutional-vae": convolutional_vae,
}
