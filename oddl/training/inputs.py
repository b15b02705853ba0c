"""What a run's learner is fed: pixels, or features that are computed once and kept on disk."""

import dataclasses
import hashlib

import torch
from torch import Tensor

from oddl.base.errors import warn
from oddl.base.randomness import borrowed_globals, generator_for
from oddl.data import Dataset, Split, cache, load_dataset
from oddl.learning.encoders import Encoder, encoder_key
from oddl.streams import Stream, build_stream
from oddl.training.runs import Run, size_on_loading

FITTED_ON = 1000
SAMPLED_ROWS = 8


def stream_of(run: Run, device: torch.device) -> tuple[Stream, list[str]]:
    """The stream, and the notes on its data."""
    data, encoder = data_of(run), encoder_of(run, device)
    learner, permuted = run.method.learner, run.benchmark.permuted
    if encoder and not permuted:
        data = _encoded(data, encoder)
    if data.train.x.is_floating_point() and learner.models_pixels:
        data = _with_values(data, data.train.x.sigmoid(), data.test.x.sigmoid())
    stream = build_stream(data, run.stream, run.seed, permuted, device)
    if encoder and permuted:
        stream = stream.encoded(
            lambda x: encoder(x).sigmoid() if learner.models_pixels else encoder(x)
        )
    return stream.shuffled(run.seed) if learner.shuffles_stream else stream, list(data.notes)


def data_of(run: Run) -> Dataset:
    return load_dataset(run.stream.dataset, size_on_loading(run.stream.model_dump()))


def encoder_of(run: Run, device: torch.device) -> Encoder | None:
    """Fitted, without labels, on training images of every task, and the same for all seeds."""
    if run.stream.encoder is None:
        return None
    with borrowed_globals(0):
        encoder = Encoder(run.stream.encoder, run.stream.image_size, device)
    encoder.fit(data_of(run).train.x[:FITTED_ON] / 255, generator_for(0, "encoder"))
    return encoder


def _encoded(data: Dataset, encoder: Encoder) -> Dataset:
    identity = f"{data.fingerprint} {encoder_key(encoder.name)} {encoder.side}"
    key = f"features {hashlib.sha256(identity.encode()).hexdigest()}"
    with cache.making(key), borrowed_globals(0):
        stored = cache.stored_dataset(key, "")
        # Other weights under the same name show in the features of the first few images.
        sample = encoder(data.train.x[:SAMPLED_ROWS] / 255).cpu()
        if stored and _are_alike(stored.train.x[:SAMPLED_ROWS], sample):
            return _with_values(data, stored.train.x, stored.test.x)
        data = _with_values(data, *(_encode(split, encoder) for split in (data.train, data.test)))
        cache.store(key, "", data, with_images=True)
    return data


def _are_alike(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and bool((first - second).norm() <= 1e-3 * second.norm())


def _encode(split: Split, encoder: Encoder) -> Tensor:
    warn(f"Encoding {len(split):,} images with {encoder.name}, once.")
    return torch.cat([encoder(part / 255).cpu() for part in split.x.split(256)])


def _with_values(data: Dataset, train: Tensor, test: Tensor) -> Dataset:
    return dataclasses.replace(
        data,
        train=dataclasses.replace(data.train, x=train),
        test=dataclasses.replace(data.test, x=test),
    )
