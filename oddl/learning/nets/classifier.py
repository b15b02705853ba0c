"""A network from images to logits, at a chosen precision."""

import contextlib
import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from oddl.base.code import is_own
from oddl.learning.nets.mlp import MLP, Dense
from oddl.learning.nets.modes import evaluating
from oddl.learning.nets.own import OwnNetwork, own_network
from oddl.learning.nets.resnet import ResNet18
from oddl.learning.nets.scripts import ScriptResNet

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
        width: int = 400,
    ) -> None:
        super().__init__()
        self.in_bfloat16 = bfloat16
        self.outputs = outputs
        self.body: nn.Module
        self.adapter: OwnNetwork | None = None
        if network == "mlp":
            self.body = MLP([math.prod(shape), width, width, outputs], xavier)
            self.chunk = 512
        else:
            if is_own(network):
                self.body, self.adapter = own_network(network, shape, outputs)
            else:
                self.body = _convolutional(network, shape, outputs)
            self.chunk = max(1, 32 * 32 * 32 // math.prod(shape[1:]))  # activations stay in cache

    def forward(self, x: Tensor) -> Tensor:
        if not self.in_bfloat16:
            return self._outputs(x)
        with torch.autocast(x.device.type, torch.bfloat16):
            return self._outputs(x).float()

    def _outputs(self, x: Tensor) -> Tensor:
        return self.adapter.outputs(self.body, x) if self.adapter else self.body(x)

    def logits(self, x: Tensor) -> Tensor:
        """For any number of images, without moving a BatchNorm statistic."""
        return self._evaluated(self, x)

    def labels(self, x: Tensor) -> Tensor:
        return self.logits(x).argmax(dim=1)

    def features(self, x: Tensor) -> Tensor:
        """What the head reads; the outputs, once it has been dropped."""
        if self.adapter and not self.adapter.is_headless:
            return self._evaluated(partial(self.adapter.features, self.body), x).float()
        if (head := self._head_name()) is None:
            return self.logits(x)
        read: list[Tensor] = []
        layer = self.get_submodule(head)
        with layer.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0])):
            self.logits(x)
        return torch.cat(read).flatten(1).float()

    def drop_head(self) -> int:
        """Make it return its features in place of logits. Returns how many there are."""
        if self.adapter:
            return self.adapter.drop_head(self.body)
        head = self._head_name()
        assert head
        features = self.get_parameter(f"{head}.weight").numel() // self.outputs
        self.set_submodule(head, nn.Identity())
        return features

    @torch.no_grad()
    def _evaluated(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        has_modes = not isinstance(self.body, MLP)
        with evaluating(self) if has_modes else contextlib.nullcontext():
            return torch.cat([function(part) for part in x.split(512 if x.is_cuda else self.chunk)])

    def _head_name(self) -> str | None:
        """The last linear layer that has one row of weights for each output."""
        heads = [
            name
            for name, layer in self.named_modules()
            if (isinstance(layer, Dense) and len(layer.bias) == self.outputs)
            or (isinstance(layer, nn.Linear) and layer.out_features == self.outputs)
        ]
        return heads[-1] if heads else None


def _convolutional(network: str, shape: tuple[int, ...], outputs: int) -> nn.Module:
    if network == "script-resnet":
        return ScriptResNet(shape, outputs)
    return ResNet18(shape, outputs, RESNET_WIDTHS[network])
