"""Evaluation mode for a while. Afterwards each layer is in the mode that it was in."""

import contextlib
from collections.abc import Iterator

from torch import nn
from torch.nn.modules.module import register_module_forward_pre_hook


@contextlib.contextmanager
def evaluating(net: nn.Module) -> Iterator[None]:
    modes = {layer: layer.training for layer in net.modules()}
    if not any(modes.values()):
        yield
        return
    net.eval()
    try:
        yield
    finally:
        for layer, training in modes.items():  # parents first, since `train` recurses
            if layer.training != training:
                layer.train(training)


@contextlib.contextmanager
def evaluating_all() -> Iterator[None]:
    """For whichever networks are called in the block."""
    with contextlib.ExitStack() as stack:

        def enter(net: nn.Module, _: object) -> None:
            if net.training:
                stack.enter_context(evaluating(net))

        with register_module_forward_pre_hook(enter):
            yield
