"""The convolutions for each kind of image."""

import math

from torch import nn

_MAP_SIDE = 14
_OVERLAP = 1.3
"""A filter of the compact network is at least this many strides wide."""


def for_grids(channels: int) -> nn.Sequential:
    """That of Young and Tian (2019), for MinAtar."""
    return _rectified(nn.Conv2d(channels, 16, 3))


def of_the_paper(channels: int) -> nn.Sequential:
    """That of Liu et al. (2021), for Atari."""
    return _rectified(nn.Conv2d(channels, 32, 8, 4), nn.Conv2d(32, 64, 3, 2), nn.Conv2d(64, 64, 3))


def compact(channels: int, height: int, width: int) -> nn.Sequential:
    """The two layers of Mnih et al. (2013), but the first turns an image of any size into a 14×14 map.

    That costs about as little as a smaller image would, and no frame has to be resized.
    """
    size, stride, padding = zip(_covering(height), _covering(width), strict=True)
    return _rectified(nn.Conv2d(channels, 16, size, stride, padding), nn.Conv2d(16, 32, 4, 2))


def _covering(side: int) -> tuple[int, int, int]:
    """The size, stride and padding with which a row of the map sees every pixel of a side."""
    stride = round(side / _MAP_SIDE)
    last_start = (_MAP_SIDE - 1) * stride
    size = max(side - last_start, math.ceil(_OVERLAP * stride))
    return size, stride, math.ceil((last_start + size - side) / 2)


def _rectified(*layers: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(*(each for layer in layers for each in (layer, nn.ReLU(inplace=True))))
