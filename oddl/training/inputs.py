"""What a run's learner is fed: pixels, or features that are computed once and kept on disk."""

import dataclasses
import itertools

import torch
from torch import Tensor

from oddl.base.errors import warn
from oddl.base.randomness import borrowed_globals, generator_for
from oddl.base.state import CPU
from oddl.data import Dataset, cache, load_dataset
from oddl.learning.encoders import FITTED_ON, IMAGES_AT_ONCE, Encoder, are_alike, encoder_key
from oddl.streams import Stream, build_stream
from oddl.training.runs import Run, size_on_loading

SAMPLED_ROWS = 8
IMAGES_IN_A_PART = 1024


def stream_of(run: Run, device: torch.device) -> tuple[Stream, list[str]]:
    """The stream, and the notes on its data."""
    data, encoder = data_of(run), encoder_of(run, device)
    squashed = Tensor.sigmoid if run.method.learner.models_pixels else lambda z: z
    # A fitted encoder is another for each stream, and permuted images exist only in theirs.
    if encoder and (encoder.fitted or run.benchmark.permuted):
        stream = _stream(run, data, device).encoded(lambda x: squashed(encoder(x)))
        return stream, list(data.notes)
    if encoder:
        data = _encoded(data, encoder)
    if data.train.x.is_floating_point():
        data = _with_values(data, squashed(data.train.x), squashed(data.test.x))
    return _stream(run, data, device), list(data.notes)


def _stream(run: Run, data: Dataset, device: torch.device) -> Stream:
    stream = build_stream(data, run.stream, run.seed, run.benchmark.permuted, device)
    return stream.shuffled(run.seed) if run.method.learner.shuffles_stream else stream


def data_of(run: Run) -> Dataset:
    return load_dataset(run.stream.dataset, size_on_loading(run.stream.model_dump()))


def encoder_of(run: Run, device: torch.device) -> Encoder | None:
    if run.stream.encoder is None:
        return None
    with borrowed_globals(0):
        encoder = Encoder(run.stream.encoder, run.stream.image_size, device)
    if encoder.fitted:
        first, _ = _stream(run, data_of(run), CPU).train[:FITTED_ON]
        encoder.fit(first, generator_for(run.seed, "encoder"))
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
        case [earlier, features] if are_alike(earlier, sample):
            return features
    return None


def _encode(images: Tensor, encoder: Encoder, seed: int) -> Tensor:
    with borrowed_globals(seed):  # an encoder that draws gives the same in whichever job
        return torch.cat([encoder(some / 255).cpu() for some in images.split(IMAGES_AT_ONCE)])


def _with_values(data: Dataset, train: Tensor, test: Tensor) -> Dataset:
    return dataclasses.replace(
        data,
        train=dataclasses.replace(data.train, x=train),
        test=dataclasses.replace(data.test, x=test),
    )
