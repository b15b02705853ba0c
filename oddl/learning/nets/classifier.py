"""A network from images to logits, at a chosen precision."""

import contextlib
import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from oddl.learning.kernels.products import onednn_is_faster
from oddl.learning.nets.mlp import MLP
from oddl.learning.nets.resnet import ResNet18

RESNET_WIDTHS = {"slim-resnet": 20, "resnet": 64}


class Classifier(nn.Module):
    """Takes and returns float32, whatever it computes in."""

    def __init__(
        self,
        network: str,
        shape: tuple[int, ...],
        outputs: int,
        bfloat16: bool = False,
        xavier: bool = True,
    ) -> None:
        super().__init__()
        self.in_bfloat16 = bfloat16
        self.body: MLP | ResNet18
        if network == "mlp":
            self.body = MLP([math.prod(shape), 400, 400, outputs], xavier)
            self.chunk = 2048 if onednn_is_faster() else 512  # oneDNN reorders weights per call
        else:
            self.body = ResNet18(shape, outputs, RESNET_WIDTHS[network])
            self.chunk = max(1, 32 * 32 * 32 // math.prod(shape[1:]))  # activations stay in cache

    def forward(self, x: Tensor) -> Tensor:
        if not self.in_bfloat16:
            return self.body(x)
        with torch.autocast(x.device.type, torch.bfloat16):
            return self.body(x).float()

    @torch.no_grad()
    def logits(self, x: Tensor) -> Tensor:
        """For any number of images, without moving a BatchNorm statistic."""
        has_modes = not isinstance(self.body, MLP)
        with evaluating(self) if has_modes else contextlib.nullcontext():
            return torch.cat([self(part) for part in x.split(512 if x.is_cuda else self.chunk)])

    def labels(self, x: Tensor) -> Tensor:
        return self.logits(x).argmax(dim=1)


@contextlib.contextmanager
def evaluating(net: nn.Module) -> Iterator[None]:
    was_training = net.training
    net.eval()
    try:
        yield
    finally:
        net.train(was_training)
