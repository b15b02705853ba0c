"""Convolution in channels-last order, and by Winograd's method on small maps.

Winograd's F(4×4, 3×3) (Lavin & Gray 2016) needs a quarter of the multiplications. Its transforms
cost the same per pixel however many channels there are, so it pays in a ResNet's last stages.
"""

import functools

import torch
from torch import Tensor, nn

INPUT_TRANSFORM = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
KERNEL_TRANSFORM_TIMES_24 = (
    (6, 0, 0),
    (-4, -4, -4),
    (-4, 4, -4),
    (1, 2, 4),
    (1, -2, 4),
    (0, 0, 24),
)
OUTPUT_TRANSFORM = (
    (1, 1, 1, 1, 1, 0),
    (0, 1, -1, 2, -2, 0),
    (0, 1, 1, 4, 4, 0),
    (0, 1, -1, 8, -8, 1),
)


class Convolution(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
        self.suits_winograd = kernel == 3 and stride == 1 and inputs >= 64

    def forward(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        count, _, height, width = x.shape
        small_maps = height == width and height in (4, 8)
        in_float32_on_cpu = x.is_cpu and not torch.is_autocast_enabled("cpu")
        # Few pixels cannot repay transforming the kernels.
        if self.suits_winograd and small_maps and in_float32_on_cpu and count * height**2 >= 128:
            return winograd(x, self.weight)
        return super().forward(x)


def winograd(x: Tensor, weight: Tensor) -> Tensor:
    """A padded 3×3 convolution of square maps, as matrix products that autograd can follow."""
    count, channels, side, _ = x.shape
    to_tiles, to_kernels, to_pixels = _transforms(side, x.dtype)
    tiles = to_tiles @ x.permute(2, 3, 0, 1).reshape(side * side, -1)
    kernels = to_kernels @ weight.reshape(-1, 9).T
    products = tiles.view(36, -1, channels).bmm(kernels.view(36, -1, channels).mT)
    pixels = (to_pixels @ products.view(len(to_tiles), -1)).view(side, side, count, -1)
    return pixels.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


@functools.cache
def _transforms(side: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Each transform as one matrix over a whole map, with tiling and padding folded in."""
    tiles = side // 4
    into, back = torch.zeros(6, tiles, side + 2), torch.zeros(side, 6, tiles)
    for tile in range(tiles):
        into[:, tile, 4 * tile : 4 * tile + 6] = torch.tensor(INPUT_TRANSFORM)
        back[4 * tile : 4 * tile + 4, :, tile] = torch.tensor(OUTPUT_TRANSFORM)
    into = into[:, :, 1:-1]
    kernel = torch.tensor(KERNEL_TRANSFORM_TIMES_24, dtype=torch.float64) / 24
    return (
        torch.einsum("ath,buw->abtuhw", into, into).reshape(-1, side * side).to(dtype),
        torch.kron(kernel, kernel).to(dtype),
        torch.einsum("hat,wbu->hwabtu", back, back).reshape(side * side, -1).to(dtype),
    )
