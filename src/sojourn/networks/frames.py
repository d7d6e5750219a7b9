"""A stack of four byte frames as the compact network's input, in one pass on the CPU.

PyTorch takes four passes, and five times as long.
"""

import numpy as np
import torch
from torch import Tensor

from sojourn.core.jit import kernel

FRAMES = 4


def less_background(rows: Tensor, background: Tensor) -> Tensor:
    """(frames - background) / 255. Each row starts with the frames, and the result has them last."""
    images = torch.empty(len(rows), *background.shape)
    flat = images.numpy().reshape(len(rows), -1)
    _interleave(rows.contiguous().numpy(), background.numpy().ravel(), flat)
    return images


@kernel
def _interleave(rows: np.ndarray, background: np.ndarray, images: np.ndarray) -> None:
    """A pixel's four bytes are packed into one word, since the compiler can vectorise that."""
    pixels = len(background) // FRAMES
    words = np.empty(pixels, np.uint32)
    interleaved = words.view(np.uint8)
    for k in range(len(rows)):
        frames, image = rows[k, : len(background)].reshape(FRAMES, pixels), images[k]
        for p in range(pixels):
            words[p] = frames[0, p] | frames[1, p] << 8 | frames[2, p] << 16 | frames[3, p] << 24
        for p in range(len(background)):
            image[p] = (np.float32(interleaved[p]) - background[p]) * np.float32(1 / 255)
