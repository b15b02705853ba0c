"""What a run's learner is fed: pixels, or features that are computed once and kept on disk."""

import dataclasses
import itertools

import torch
from torch import Tensor

from oddl.base.errors import warn
from oddl.base.randomness import borrowed_globals, generator_for
from oddl.data import Dataset, cache, load_dataset
from oddl.learning.encoders import IMAGES_AT_ONCE, Encoder, encoder_key
from oddl.streams import Stream, build_stream
from oddl.training.runs import Run, size_on_loading

FITTED_ON = 1000
SAMPLED_ROWS = 8
IMAGES_IN_A_PART = 1024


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
    parts = [*data.train.x.split(IMAGES_IN_A_PART), *data.test.x.split(IMAGES_IN_A_PART)]
    name = f"features {data.fingerprint} {encoder_key(encoder.name)} {encoder.side}"
    features = torch.cat(_encoded_parts(parts, encoder, name))
    return _with_values(data, *features.split([len(data.train), len(data.test)]))


def _encoded_parts(parts: list[Tensor], encoder: Encoder, name: str) -> list[Tensor]:
    """Jobs that run side by side share the work, and a job that is killed loses one part."""
    # Other weights under the same name show in the features of the first few images.
    sample = _encode(parts[0][:SAMPLED_ROWS], encoder, seed=0)
    keys = [f"{name} {IMAGES_IN_A_PART} {number}" for number in range(len(parts))]
    done = {key: z for key in keys if (z := _stored(key, sample)) is not None}
    if missing := [(n, key) for n, key in enumerate(keys) if key not in done]:
        warn(f"Encoding {sum(len(parts[n]) for n, _ in missing):,} images with {encoder.name}.")
    for wait, (number, key) in itertools.product((False, True), missing):
        if key in done:
            continue
        with cache.making(key, wait) as is_ours:
            if not is_ours:
                continue
            if (z := _stored(key, sample)) is None:
                z = _encode(parts[number], encoder, seed=number)
                cache.store_arrays(key, features=z.numpy(), sample=sample.numpy())
            done[key] = z
    return [done[key] for key in keys]


def _stored(key: str, sample: Tensor) -> Tensor | None:
    match cache.stored_arrays(key, "sample", "features"):
        case [earlier, features] if _are_alike(earlier, sample):
            return features
    return None


def _are_alike(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and bool((first - second).norm() <= 1e-3 * second.norm())


def _encode(images: Tensor, encoder: Encoder, seed: int) -> Tensor:
    with borrowed_globals(seed):  # an encoder that draws gives the same in whichever job
        return torch.cat([encoder(some / 255).cpu() for some in images.split(IMAGES_AT_ONCE)])


def _with_values(data: Dataset, train: Tensor, test: Tensor) -> Dataset:
    return dataclasses.replace(
        data,
        train=dataclasses.replace(data.train, x=train),
        test=dataclasses.replace(data.test, x=test),
    )
