"""ODDL's parameters with the VAEs that the paper's appendix describes, in place of ours."""

import itertools

from oddl.results.records import Record

# By data set: values per image, the encoder's hidden layers, the latent size, and how many first
# layers of the encoder and of the decoder all components share.
PAPER_VAES = {
    "mnist": (784, (200, 200), 50, 1),
    "cifar10": (3072, (2000, 1500, 1000, 600, 300, 200), 200, 3),
    "cifar100": (3072, (2000, 1500, 1000, 600, 300, 200), 200, 3),
}


def vae_parameters(family: str, components: int) -> int:
    values, widths, latent, shared = PAPER_VAES[family]
    total = 0
    for sizes in ((values, *widths, 2 * latent), (latent, *reversed(widths), values)):
        layers = [(inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes)]
        total += sum(layers[:shared]) + components * sum(layers[shared:])
    return total


def with_the_papers_vaes(record: Record) -> int | None:
    """The run's own classifiers, and as many of the paper's VAEs. Other methods keep theirs."""
    if not record.method.startswith("oddl"):
        return record.parameters.get("total")
    classifiers = record.parameters.get("classifier")
    if not (classifiers and record.components and record.data.family in PAPER_VAES):
        return None
    return classifiers + vae_parameters(record.data.family, record.components)
