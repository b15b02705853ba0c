"""Replay whose MLP starts as its protocol's authors started it.

The `gmed` streams of digits are so short that the first weights still show in the final accuracy.
"""

import math
from typing import Annotated, Any, Literal, TypeVar

from baselines.reservoir import Replay, ReplaySettings
from oddl.nets import MLP, Classifier
from oddl.settings import AddedLater


class InitialisedSettings(ReplaySettings):
    mlp_init: Annotated[Literal["xavier", "pytorch"], AddedLater("xavier")] = "xavier"
    """The MLP's first weights: Xavier-uniform, or the smaller ones of `nn.Linear`."""


InitialisedSettingsT = TypeVar("InitialisedSettingsT", bound=InitialisedSettings)


class InitialisedReplay(Replay[InitialisedSettingsT]):
    @classmethod
    def defaults(cls, data: str, protocol: str) -> dict[str, Any]:
        plain = protocol == "gmed" and data in ("mnist", "permuted-mnist")
        return super().defaults(data, protocol) | {"mlp_init": "pytorch" if plain else "xavier"}

    def new_classifier(self, outputs: int | None = None) -> Classifier:
        if self.settings.network != "mlp" or self.settings.mlp_init == "xavier":
            return super().new_classifier(outputs)
        shape, classes = self.setup.shape, outputs or self.setup.classes

        def make() -> Classifier:
            body = MLP([math.prod(shape), 400, 400, classes])
            net = Classifier("mlp", shape, classes, self.precision == "bfloat16")
            net.body = body
            return net

        return self.new_net(make)
