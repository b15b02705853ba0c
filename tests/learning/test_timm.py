"""timm's encoders, with untrained weights in place of downloaded ones."""

import pytest
import torch
from torchvision.transforms.functional import to_pil_image

import oddl
from oddl.base.state import CPU
from oddl.learning.encoders import Encoder, resized

timm = pytest.importorskip("timm")
X = torch.rand(2, 5, 12, 16, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def untrained(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **o: create(name, **o))


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_images_are_prepared_as_timm_does_it(mode, monkeypatch):
    config = {"input_size": (3, 12, 12), "crop_pct": 0.75, "crop_mode": mode}
    config |= {"interpolation": "bilinear", "mean": (0.2, 0.4, 0.6), "std": (0.5, 0.25, 1)}
    monkeypatch.setattr(timm.data, "resolve_model_data_config", lambda net: dict(config))
    encoder = Encoder("timm:test_resnet", None, CPU)
    encoder.function.net = torch.nn.Flatten()
    expected = timm.data.create_transform(**config)(to_pil_image(X[0, :3])).flatten()
    assert (encoder(X[:1, :3]).flatten() - expected).abs().mean() < 0.02


@pytest.mark.parametrize("channels", [2, 4, 5])
def test_any_number_of_channels_meets_the_filters_that_timm_would_give_them(channels):
    encoder = Encoder("timm:test_resnet", 32, CPU).function
    first = encoder.net = encoder.net.conv1[0]
    filters = timm.models.adapt_input_conv(channels, first.weight.detach())
    x = X[:, :channels]
    expected = torch.conv2d(2 * x - 1, filters, None, first.stride, first.padding)
    torch.testing.assert_close(encoder(x), expected)


def test_a_transformer_is_built_for_another_size_or_names_it():
    assert Encoder("timm:test_vit", 48, CPU)(X).shape == (2, 64, 1, 1)
    with pytest.raises(oddl.UserError, match="image_size=4"):
        Encoder("timm:test_vit", 4, CPU)


def test_a_model_that_learned_from_whole_images_goes_on_with_them():
    encoder = Encoder("timm:test_resnet", 32, CPU)
    state, cropped = encoder.state_dict(), encoder(X)
    encoder.load_state_dict({key: value for key, value in state.items() if key != "crops"})
    assert torch.equal(encoder(X).flatten(1), encoder.function(resized(X, 32)))
    encoder.load_state_dict(state)
    assert torch.equal(encoder(X), cropped)
