"""The compiled layers against PyTorch in float64, and each build against the others."""

import copy
import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch
from helpers import CHECKOUT
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from oddl.learning.fast.gradients import pixel_gradient
from oddl.learning.kernels import build, compiled
from oddl.learning.kernels.products import add_product, affine
from oddl.learning.kernels.residual import INPUT, NONE, Unit, through_units
from oddl.learning.nets import Convolution, Doubling, ResNet18

pytestmark = pytest.mark.skipif(not compiled.target, reason="the layers are not compiled")
random_shapes = settings(max_examples=40, derandomize=True, deadline=None, database=None)
channels, sides, images = st.integers(1, 45), st.integers(1, 19), st.sampled_from([1, 2, 7])

SANITIZED = os.environ.get("ODDL_TEST_LIBRARY")  # a build under AddressSanitizer
PATHS = [SANITIZED] if SANITIZED else map(build.library_path, build.TARGETS)
LIBRARIES = [found for path in PATHS if compiled.target and (found := compiled.open_library(path))]


def with_gradients(function, inputs):
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    out = function(*inputs)
    push = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(out)
    with torch.no_grad():
        alone = function(*inputs)
    return out.detach(), alone, *torch.autograd.grad(out, inputs, push)


def assert_right(function, *inputs, reference=None, tolerance=1e-5):
    """Values and gradients: equal in every build, and near those in float64."""
    exact = with_gradients(reference or function, [tensor.double() for tensor in inputs])
    results = []
    for library in LIBRARIES:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(compiled, "library", watched := Mock(wraps=library))
            results.append(with_gradients(function, inputs))
            assert watched.method_calls
    for expected, first, *others in zip(exact, *results, strict=True):
        assert (first - expected).norm() <= tolerance * (expected.norm() + 1)
        assert all(torch.equal(first, other) for other in others)


def call_with(layer):
    names = [name for name, _ in layer.named_parameters()]
    return lambda x, *weights: torch.func.functional_call(
        layer, dict(zip(names, weights, strict=True)), x
    )


@random_shapes
@given(st.integers(1, 260), st.integers(1, 180), st.integers(1, 410), st.booleans(), st.booleans())
@example(1, 1, 1, True, True)
def test_products(rows, columns, depth, turn_x, turn_weight):
    torch.manual_seed(0)
    x = torch.randn(depth, rows).T if turn_x else torch.randn(rows, 2 * depth)[:, ::2]
    weight = torch.randn(columns, depth).T if turn_weight else torch.randn(depth, columns)
    assert_right(affine, x, weight, torch.randn(columns))
    target = torch.randn(rows, columns)
    expected = target - 0.5 * (x.double() @ weight.double())
    add_product(target, x, weight, -0.5)
    assert (target - expected).norm() <= 1e-5 * expected.norm()


@random_shapes
@given(images, channels, channels, sides, sides, st.sampled_from([(3, 1), (3, 1), (3, 2), (1, 2)]))
@example(20, 20, 20, 32, 32, (3, 1))
@example(45, 160, 160, 4, 4, (3, 1))
@example(3, 250, 170, 11, 11, (3, 1))  # in slices
def test_convolutions(count, inputs, outputs, height, width, geometry):
    torch.manual_seed(0)
    layer = Convolution(inputs, outputs, *geometry, bias=True)
    assert_right(call_with(layer), torch.randn(count, inputs, height, width), *layer.parameters())


@random_shapes
@given(images, channels, channels, sides, sides)
def test_transposed_convolutions(count, inputs, outputs, height, width):
    torch.manual_seed(0)
    layer = Doubling(inputs, outputs)
    assert_right(call_with(layer), torch.randn(count, inputs, height, width), *layer.parameters())


@random_shapes
@given(images, channels, st.integers(3, 19), st.integers(2, 19), st.booleans())
@example(7, 20, 32, 32, True)
def test_batch_norm_with_skip_and_relu(count, width, rows, columns, training):
    """Its convolutions pass their input on, so that rounding moves nothing across the ReLU."""
    torch.manual_seed(0)
    same, running = torch.eye(width)[:, :, None, None], {}

    def statistics(x):
        running[x.dtype] = [torch.full((width,), value).to(x) for value in (3.0, 2.0, 0.1, 0.9)]
        return running[x.dtype][:2], running[x.dtype][2:]

    def ours(x, *norms):
        first, second = statistics(x)
        units = (
            Unit(INPUT, NONE, False, 1, training, *first),
            Unit(0, 0, True, 1, training, *second),
        )
        return through_units(x, units, (same, *norms[:2], same, *norms[2:]))

    def plain(x, *norms):
        first, second = statistics(x)
        x = F.batch_norm(x, *first, *norms[:2], training)
        return (F.batch_norm(x, *second, *norms[2:], training) + x).relu()

    x, norms = torch.randn(count, width, rows, columns) + 3, torch.rand(4, width) + 0.5
    assert_right(ours, x, *norms, reference=plain)
    torch.testing.assert_close(running[torch.float32], running[torch.float64], check_dtype=False)


def resnet(shape=(3, 9, 9), width=8):
    """Its ReLUs but the first are always open: rounding would otherwise flip a few."""
    torch.manual_seed(0)
    net = ResNet18(shape, 5, width)
    for layer in net.blocks.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.constant_(layer.weight, 0.1), nn.init.constant_(layer.bias, 1)
    return net


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("count", "shape", "width"),
    [(6, (3, 32, 32), 20), (1, (1, 21, 37), 20), (1, (3, 5, 5), 3), (2, (3, 17, 17), 64)],
)
def test_whole_resnets(count, shape, width, training):
    net = resnet(shape, width).train(training)
    exact, x = copy.deepcopy(net).double(), torch.rand(count, *shape)
    assert_right(call_with(net), x, *net.parameters(), reference=call_with(exact), tolerance=3e-3)
    exact.load_state_dict(net.state_dict())
    net(x), exact(x.double())
    torch.testing.assert_close(net.state_dict(), exact.state_dict(), check_dtype=False)


def assert_as_in_float64(net, measure):
    x = torch.rand(4, 3, 9, 9)
    expected = measure(copy.deepcopy(net).double(), x.double())
    assert (measure(net, x) - expected).norm() < 3e-3 * expected.norm()


def penalised_gradient(net, x):
    x = x.requires_grad_()
    slope = torch.autograd.grad(net(x).square().sum(), x, create_graph=True)[0]
    parts = torch.autograd.grad(slope.square().sum(), [*net.parameters()])
    return torch.cat([part.flatten() for part in parts])


def two_backward_passes(net, x):
    loss = net(x).square().sum()
    loss.backward(retain_graph=True), loss.backward()
    return net.stem[0].weight.grad


def gradients_per_sample(net, x):
    def loss(weights, image):
        return torch.func.functional_call(net.eval(), weights, image[None]).square().sum()

    gradients = torch.vmap(torch.func.grad(loss), (None, 0))(dict(net.named_parameters()), x)
    return gradients["stem.0.weight"]


def of_the_pixels(net, x):
    gradient = pixel_gradient(net, x, torch.arange(4))
    assert all(parameter.requires_grad for parameter in net.parameters())
    return gradient


@pytest.mark.parametrize(
    "measure", [penalised_gradient, two_backward_passes, gradients_per_sample, of_the_pixels]
)
def test_other_derivatives(measure):
    assert_as_in_float64(resnet(), measure)


def test_second_derivatives_of_single_layers():
    torch.manual_seed(0)
    net = nn.Sequential(Convolution(3, 4, 3, 2), nn.Tanh(), Doubling(4, 2))
    assert_as_in_float64(net, penalised_gradient)


@pytest.mark.parametrize(
    "change",
    [
        lambda net: net.blocks[3].register_forward_hook(lambda *call: 2 * call[2]),
        lambda net: net.blocks[1].first.__setitem__(1, nn.GroupNorm(2, 8)),
        lambda net: net.blocks[5].second[1].eval(),
        lambda net: net.blocks.append(nn.Tanh()),
        lambda net: setattr(net.blocks[0], "forward", torch.sin),
    ],
)
def test_a_changed_resnet_computes_what_it_was_changed_to(change):
    net = resnet()
    change(net)
    assert_as_in_float64(net, lambda net, x: net(x))


def test_wrong_shapes_are_errors():
    mismatched = resnet()
    mismatched.blocks[2].first[0].stride = (1, 1)
    with pytest.raises(RuntimeError, match="must match"):
        mismatched(torch.rand(2, 3, 9, 9))
    with pytest.raises(RuntimeError, match="3 channels"):
        resnet()(torch.rand(2, 1, 9, 9))
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        affine(torch.rand(2, 3), torch.rand(4, 5))


@pytest.mark.skipif(bool(SANITIZED) or sys.platform != "linux", reason="needs GCC's sanitizer")
def test_no_layer_reads_or_writes_outside_its_tensors(tmp_path):
    """In the narrowest build, since the sanitizer does not see AVX-512's masked loads."""
    library = tmp_path / "sanitized.so"
    build.compile_library([*build.TARGETS][-1], library, ["-O1", "-fsanitize=address"])
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    environment = os.environ | {
        "ODDL_TEST_LIBRARY": str(library),
        "LD_PRELOAD": f"{runtime} libstdc++.so.6",
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0",
    }
    layers = "products or convolutions or batch_norm or whole_resnets"
    command = sys.executable, "-m", "pytest", __file__, "-qs", "-k", layers
    ended = subprocess.run(command, env=environment, cwd=CHECKOUT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
