"""CN-DPM (Lee et al. 2020): a Dirichlet process mixture of experts that grows while it sleeps."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from oddl.base.state import Growing, Stateful
from oddl.learning.learner import Mixture, Workload, count_parameters
from oddl.learning.memory import Memory
from oddl.learning.optim import Adam

from . import cn_dpm_nets as nets
from .cn_dpm_nets import Column, Lateral, LateralVAE
from .cn_dpm_settings import DEFAULTS, PRESETS, CnDpmSettings

LATERAL_CACHE_BYTES = 512 << 20
DECODED_VALUES_AT_ONCE = 1 << 19  # when predicting; more would not stay in the CPU's cache


class Expert(Stateful):
    def __init__(self, vae: LateralVAE, classifier: Column, optimizers: tuple[Adam, Adam]) -> None:
        self.vae = vae
        self.classifier = classifier
        self.vae_optimizer, self.classifier_optimizer = optimizers
        self.count = 1.0  # N_k: the samples that it has been responsible for


class CnDpm(Mixture[CnDpmSettings]):
    models_pixels = True
    ignores = ("network", "mlp_width")

    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        return DEFAULTS[data]

    @classmethod
    def presets(cls, data: str) -> dict[str, dict[str, Any]]:
        return PRESETS

    @classmethod
    def cost(cls, settings: Mapping[str, Any], load: Workload) -> float:
        """With about one expert per task, whose sleep does not depend on the stream's length."""
        decodings = settings["latent_draws"] * (0.2 if settings["network"] == "mlp" else 0.04)
        steps = settings["sleep_vae_steps"] * decodings + settings["sleep_classifier_steps"] / 2
        asleep = settings["tasks"] * settings["sleep_batch"] * steps
        return (load.samples * (4 + 3 * decodings) + asleep) * load.seconds_per_pass

    def build(self) -> None:
        self.short_term = self.new_memory(Memory)
        self.experts = Growing(self.new_expert)
        self.untrained = self.new_expert()  # expert 0: how well a new expert would do
        # The same draws for every test image, so that none depends on its neighbours.
        self.test_noise = self.noise(1, self.settings.test_draws)
        # V grows with the image, so the other terms of the comparison grow along with it.
        scale = math.prod(self.setup.shape) / self.settings.reference_size
        self.log_alpha = self.settings.log_alpha * scale
        self.temperature = self.settings.temperature / scale
        self.trace("components", 0)

    def observe(self, x: Tensor, y: Tensor) -> None:
        arrival = torch.arange(self.samples_seen - len(y), self.samples_seen, device=y.device)
        if self.experts:
            novel = self.wake(x, y)
            x, y, arrival = x[novel], y[novel], arrival[novel]
        if len(y) >= self.short_term.room:
            self.sleep(torch.cat([self.short_term.x, x]), torch.cat([self.short_term.y, y]))
        elif len(y):
            self.short_term.append(x, y, arrival=arrival)

    def wake(self, x: Tensor, y: Tensor) -> Tensor:
        """Train each expert on what it is responsible for. Returns which samples none explains."""
        noise = [self.noise(len(y)) for _ in range(1 + len(self.experts))]
        with torch.no_grad():
            untrained = self.outputs([self.untrained], x, noise[:1])
        trained = self.outputs(self.experts, x, noise[1:])
        log_counts = [self.log_alpha, *(math.log(expert.count) for expert in self.experts)]
        with torch.no_grad():
            costs = [
                vae_cost + F.cross_entropy(logits / self.temperature, y, reduction="none") - count
                for (vae_cost, logits), count in zip(untrained + trained, log_counts, strict=True)
            ]
            novel, responsibilities = assign(torch.stack(costs))
        usages = responsibilities.sum(dim=1).tolist()
        for k, (expert, (vae_cost, logits)) in enumerate(zip(self.experts, trained, strict=True)):
            expert.count += usages[k]
            if usages[k] > self.settings.usage_threshold:
                weights = responsibilities[k] * ~novel
                errors = F.cross_entropy(logits, y, reduction="none")
                self.descend(expert.vae_optimizer, weights @ vae_cost, len(y))
                self.descend(expert.classifier_optimizer, weights @ errors, len(y))
        return novel

    def sleep(self, x: Tensor, y: Tensor) -> None:
        """Turn the short-term memory into a new expert."""
        s, earlier = self.settings, list(self.experts)
        expert = self.experts.grow()
        expert.count = float(len(y))

        def batches(steps: int) -> Tensor:
            return torch.randint(len(y), (steps, s.sleep_batch), generator=self.random).to(x.device)

        lateral = frozen_lateral([other.vae.encoder for other in earlier], x)
        for rows in batches(s.sleep_vae_steps):
            costs, _ = expert.vae(x.index_select(0, rows), self.noise(len(rows)), lateral(rows))
            self.descend(expert.vae_optimizer, costs.mean(), len(rows), s.weight_decay)
        lateral = frozen_lateral([other.classifier for other in earlier], x)
        for rows in batches(s.sleep_classifier_steps):
            logits, _ = expert.classifier(x.index_select(0, rows), lateral(rows))
            loss = F.cross_entropy(logits, y[rows])
            self.descend(expert.classifier_optimizer, loss, len(rows), s.weight_decay)

        expert.vae_optimizer.lr *= s.wake_factor
        expert.classifier_optimizer.lr *= s.wake_factor
        self.short_term.clear()
        self.trace("components", len(self.experts))

    def descend(self, optimizer: Adam, loss: Tensor, samples: int, decay: float = 0) -> None:
        gradients = optimizer.gradients(loss, samples)
        with torch.no_grad():
            if decay:
                torch._foreach_add_(gradients, optimizer.parameters, alpha=2 * decay)
            for gradient in gradients:
                gradient.clamp_(-self.settings.gradient_clip, self.settings.gradient_clip)
        optimizer.apply(gradients)

    def consolidate(self) -> None:
        """A stream too short to fill the memory would otherwise teach nothing."""
        if self.lacks_final_training():
            self.sleep(self.short_term.x, self.short_term.y)

    def lacks_final_training(self) -> bool:
        return not self.experts and len(self.short_term) > 0

    def predict(self, x: Tensor) -> Tensor:
        return self.class_scores(x).argmax(dim=1)

    def class_scores(self, x: Tensor) -> Tensor:
        log_probabilities = torch.stack(self.logits(x, len(self.answering)), dim=1).log_softmax(2)
        return (self.affinities(x)[:, :, None] + log_probabilities).logsumexp(dim=1)

    def affinities(self, x: Tensor) -> Tensor:
        """log N_k − V_k."""
        chunk = max(1, DECODED_VALUES_AT_ONCE // (len(self.test_noise) * x[0].numel()))
        noise = [self.test_noise] * len(self.answering)
        parts = x.split(16 * chunk if x.is_cuda else chunk)
        costs = torch.cat([torch.stack(vae_costs(self.answering, p, noise), dim=1) for p in parts])
        return x.new_tensor([expert.count for expert in self.answering]).log() - costs

    def classify_with(self, component: int, x: Tensor) -> Tensor:
        return self.logits(x, component + 1)[-1].argmax(dim=1)

    @property
    def answering(self) -> Sequence[Expert]:
        return self.experts or [self.untrained]

    def logits(self, x: Tensor, experts: int) -> list[Tensor]:
        return through([expert.classifier for expert in self.answering[:experts]], x)[0]

    def outputs(
        self, experts: Sequence[Expert], x: Tensor, noise: list[Tensor]
    ) -> list[tuple[Tensor, Tensor]]:
        """V_k and the logits of each expert."""
        logits, _ = through([expert.classifier for expert in experts], x)
        return list(zip(vae_costs(experts, x, noise), logits, strict=True))

    def noise(self, images: int, draws: int | None = None) -> Tensor:
        size = draws or self.settings.latent_draws, images, self.settings.latent
        return torch.randn(size, generator=self.random).to(self.setup.device, non_blocking=True)

    def new_expert(self) -> Expert:
        s, shape, earlier = self.settings, self.setup.shape, len(self.experts)
        dense = s.network == "mlp"
        encoder = nets.dense_column if dense else nets.convolutional_encoder
        decoder = nets.dense_decoder if dense else nets.ConvolutionalDecoder
        classifier = nets.dense_column if dense else nets.residual_classifier

        def widths(first: int, later: int) -> tuple[int, int]:
            return later if earlier else first, first + earlier * later

        vae = self.new_net(
            lambda: LateralVAE(
                encoder(shape, *widths(*s.vae_widths), 2 * s.latent),
                decoder(shape, s.vae_widths[0], s.latent),
            )
        )
        own, joined = widths(*s.classifier_widths)
        column = self.new_net(lambda: classifier(shape, own, joined, self.setup.classes))
        return Expert(vae, column, (self.adam(vae, s.vae_lr), self.adam(column)))

    @property
    def precision(self) -> str:
        return "float32"  # the temperature would magnify bfloat16's rounding a hundredfold

    def parameter_counts(self) -> dict[str, int]:
        """Without expert 0, like the published counts."""
        classifier = count_parameters(*(expert.classifier for expert in self.experts))
        vae = count_parameters(*(expert.vae for expert in self.experts))
        return {"total": classifier + vae, "classifier": classifier, "vae": vae}


def assign(costs: Tensor) -> tuple[Tensor, Tensor]:
    """From J (experts × samples, expert 0 first): the novel samples, and the responsibilities."""
    lowest, best = costs.min(dim=0)
    shares = (lowest - costs[1:]).exp()
    return best == 0, shares / (shares.sum(dim=0) + 1e-7)


def through(columns: Sequence[Column], x: Tensor) -> tuple[list[Tensor], Lateral]:
    """Each column's output, and what a further column would read."""
    outputs = []
    lateral: Lateral = ()
    for column in columns:
        output, lateral = column(x, lateral)
        outputs.append(output)
    return outputs, lateral


def vae_costs(experts: Sequence[Expert], x: Tensor, noise: list[Tensor]) -> list[Tensor]:
    costs = []
    lateral: Lateral = ()
    for expert, draws in zip(experts, noise, strict=True):
        cost, lateral = expert.vae(x, draws, lateral)
        costs.append(cost)
    return costs


def frozen_lateral(columns: Sequence[Column], x: Tensor) -> Callable[[Tensor], Lateral]:
    """What a sleeping expert reads for rows of `x`. It is constant, so it is kept if it fits."""

    @torch.no_grad()
    def compute(rows: Tensor) -> Lateral:
        return through(columns, x.index_select(0, rows))[1]

    everything = torch.arange(len(x), device=x.device)
    if len(x) * sum(layer.nbytes for layer in compute(everything[:1])) > LATERAL_CACHE_BYTES:
        return compute
    kept = [torch.cat(parts) for parts in zip(*map(compute, everything.split(64)), strict=True)]
    return lambda rows: [layer.index_select(0, rows) for layer in kept]
