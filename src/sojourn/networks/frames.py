"""The compact network's first layer, with its ReLU, on a stack of four byte frames, on the CPU.

Its input is (frames - background) / peak, which in most games is 0 nearly everywhere. So only the patches
that differ from the background are gathered and multiplied. The others give the bias.
"""

import numpy as np
import torch
from torch import Tensor, nn

from sojourn.core.jit import kernel

FRAMES = 4


def rectified(rows: Tensor, background: Tensor, peak: float, layer: nn.Conv2d) -> Tensor:
    """Each row starts with the frames, and the `background` has them last. So has the result, in memory."""
    size, stride, padding = layer.kernel_size, layer.stride, np.array(layer.padding)
    padded = np.pad(background.numpy(), [*zip(padding, padding, strict=True), (0, 0)])
    height, width = (np.array(padded.shape[:2]) - size) // stride + 1
    places = len(rows) * height * width
    patches = torch.empty(places, size[0], size[1] * FRAMES)
    changed = torch.empty(places, dtype=torch.int64)
    count = _gather(
        rows.contiguous().numpy(),
        padded,
        np.float32(1 / peak),
        np.array(stride),
        padding,
        patches.numpy(),
        changed.numpy(),
    )
    weight = layer.weight.permute(0, 2, 3, 1).flatten(1)
    outputs = nn.functional.linear(patches[:count].flatten(1), weight, layer.bias)
    assert layer.bias is not None
    usual = layer.bias.relu()
    # Whole maps are copied several times faster than single pixels.
    maps = usual.repeat(height * width).expand(len(rows), -1).reshape(places, -1)
    maps = maps.index_add(0, changed[:count], outputs.relu() - usual)
    return maps.view(len(rows), height, width, -1).permute(0, 3, 1, 2)


@kernel
def _gather(
    rows: np.ndarray,
    background: np.ndarray,
    scale: np.float32,
    stride: np.ndarray,
    padding: np.ndarray,
    patches: np.ndarray,
    changed: np.ndarray,
) -> int:
    """Writes the patches that differ and their places, and returns how many there are.

    A pixel's four bytes are packed into one word, since the compiler can vectorise that.
    """
    height, width, _ = background.shape
    tall, wide = patches.shape[1], patches.shape[2] // FRAMES
    scenery = background.astype(np.uint8).reshape(height, -1)
    image, differs = np.zeros_like(scenery), np.empty(width, np.uint32)
    words, scenery_words = image.view(np.uint32), scenery.view(np.uint32)
    inner_height, inner_width = height - 2 * padding[0], width - 2 * padding[1]
    count = place = 0
    for k in range(len(rows)):
        frames = rows[k, : FRAMES * inner_height * inner_width].reshape(FRAMES, inner_height, -1)
        for y in range(inner_height):
            line, (a, b, c, d) = (
                words[y + padding[0], padding[1] :],
                (frames[0, y], frames[1, y], frames[2, y], frames[3, y]),
            )
            for x in range(inner_width):
                line[x] = a[x] | b[x] << 8 | c[x] << 16 | d[x] << 24
        for top in range(0, height - tall + 1, stride[0]):
            differs[:] = 0
            for y in range(top, top + tall):
                line, behind = words[y], scenery_words[y]
                for x in range(width):
                    differs[x] |= line[x] ^ behind[x]
            for left in range(0, width - wide + 1, stride[1]):
                bits = np.uint32(0)
                for x in range(left, left + wide):
                    bits |= differs[x]
                if bits:
                    for y in range(tall):
                        patch = patches[count, y]
                        own, usual = (
                            image[top + y, FRAMES * left :],
                            scenery[top + y, FRAMES * left :],
                        )
                        for x in range(len(patch)):
                            patch[x] = (np.float32(own[x]) - np.float32(usual[x])) * scale
                    changed[count] = place
                    count += 1
                place += 1
    return count
