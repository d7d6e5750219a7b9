"""The shared part of a network: from encoded observations to features."""

import copy
import math
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError
from sojourn.networks import convolutions, frames
from sojourn.spaces.encoding import Encoder

_CLIP = 10.0
"""Standardised features are clipped at this many standard deviations."""
_DIMMEST_PICTURE, _WHITE = 32, 255
_WAVES, _MOST_CYCLES = 32, 4.0

OwnNetwork = Callable[..., object]
"""The user's torch module, or a function that makes one."""


class Trunk(nn.Module):
    """Convolutions for an image, dense layers for features, or the user's own module for both.

    It takes rows from the `Encoder`, in the encoder's dtype or as float32. Features are standardised by
    their running mean and variance. An image is divided by the largest value seen in each channel, since
    its declared bound may be far above its real values. A large image of bytes has one divisor, which is
    255 unless all its values are small, as those of a mask are.

    The compact network sees only how an image differs from the first ones, so that a small moving object
    stands out from the scenery, and it normalises its dense layer (Ba et al., 2016).
    """

    mean: Tensor
    variance: Tensor
    seen: Tensor
    peak: Tensor
    frequencies: Tensor | None
    background: Tensor | None

    def __init__(
        self,
        encoder: Encoder,
        hidden: int,
        own: OwnNetwork | None = None,
        *,
        activation: type[nn.Module] = nn.Tanh,
        spans: Floats | None = None,
        compact: bool = False,
    ) -> None:
        """With `spans`, the widths of a box's axes, it also sees random waves across that box.

        `compact` is for large images, in place of the paper's network.
        """
        super().__init__()
        self.encoder, self.kind, self.autocast = encoder, encoder.kind, False
        shape = encoder.image_shape
        channels = (
            shape[0]
            if encoder.channels_first
            else math.prod(shape[2:] if len(shape) < 4 else shape[::3])
        )
        self.large_bytes = self.kind == "image" and encoder.byte_rows
        self.register_buffer("mean", torch.zeros(encoder.features))
        self.register_buffer("variance", torch.ones(encoder.features))
        self.register_buffer("seen", torch.zeros(()))
        self.register_buffer("peak", torch.ones(() if self.large_bytes else channels))
        self.register_buffer("frequencies", None)
        self.register_buffer("background", None)
        self.own = None if own is None else _module(own)
        blank = torch.zeros(2, encoder.width, dtype=getattr(torch, encoder.dtype.name))
        if self.own is not None:
            self.width = self._own_width(blank)
            return
        self.width, inputs = hidden, encoder.features
        if spans is not None:
            cycles = torch.randn(inputs, _WAVES) * _MOST_CYCLES ** torch.linspace(0, 1, _WAVES)
            self.frequencies = (2 * torch.pi * cycles / torch.tensor(spans)[:, None]).float()
            inputs += 2 * _WAVES
        if self.kind == "vector":
            self.dense = nn.Sequential(
                nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, hidden), activation()
            )
        else:
            self._build_for_images(self._image(blank), hidden, compact=compact)
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                initialise(layer, 2**0.5)
        if self.kind == "vector" and activation is nn.ReLU:
            # Else every unit would be off at the mean observation, and a constant one could not learn.
            nn.init.normal_(self.dense[0].bias, std=0.3)  # type: ignore[arg-type]
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _build_for_images(self, blank: Tensor, hidden: int, *, compact: bool) -> None:
        _, channels, height, width = blank.shape
        if compact:
            self.convolutions = convolutions.compact(channels, height, width)
            self.background = torch.zeros(height, width, channels)
        elif self.kind == "image":
            self.convolutions = convolutions.of_the_paper(channels)
        else:
            self.convolutions = convolutions.for_grids(channels)
        inputs = self.encoder.features + self.convolutions(blank)[0].numel()
        normalising = [nn.LayerNorm(hidden)] if compact else []
        self.dense = nn.Sequential(nn.Linear(inputs, hidden), *normalising, nn.ReLU(inplace=True))

    def _own_width(self, blank: Tensor) -> int:
        try:
            with torch.no_grad():
                _, width = self.eval()(blank).shape
        except (RuntimeError, ValueError, AttributeError) as error:
            raise InputError(
                f"The network must turn a batch of shape {tuple(self._own_input(blank).shape)} into "
                f"one row of features each: {error}"
            ) from None
        return width

    def _pixels(self, rows: Tensor) -> Tensor:
        """Of shape (batch, height, width, channel)."""
        encoder = self.encoder
        image = rows[:, : encoder.pixels].reshape(-1, *encoder.image_shape)
        if image.ndim == 3:
            image = image.unsqueeze(3)
        if image.ndim == 5:
            image = image.permute(0, 2, 3, 1, 4).flatten(3)
        if encoder.channels_first:  # several times faster than a copy that changes the layout
            image = torch.stack(image.unbind(1), dim=3)
        return image

    def _is_a_stack_of_bytes(self, rows: Tensor) -> bool:
        is_stack = self.encoder.channels_first and self.encoder.image_shape[0] == frames.FRAMES
        return is_stack and rows.dtype == torch.uint8 and rows.is_cpu and not self.autocast

    def _image(self, rows: Tensor) -> Tensor:
        """The scaled image, of shape (batch, channel, height, width) in the channels-last layout."""
        # bfloat16 holds a byte, but would round away how a larger number differs from its background.
        is_exact = self.background is None or self.large_bytes
        kind = torch.bfloat16 if self.autocast and is_exact else torch.float32
        image = self._pixels(rows).to(kind, copy=True)
        if self.background is not None:
            image.sub_(self.background.to(kind))
        return image.div_(self.peak.to(kind)).permute(0, 3, 1, 2)

    def _features(self, rows: Tensor) -> Tensor:
        """The part of each row that follows the image, as float32."""
        if self.encoder.image is None:
            return rows
        if not self.encoder.features:
            return rows[:, :0].float()
        features = rows[:, self.encoder.pixels :].clone(memory_format=torch.contiguous_format)
        return features.view(torch.float32) if rows.dtype == torch.uint8 else features

    def _own_input(self, rows: Tensor) -> Tensor:
        """What the user's module gets: a Box in its own shape and units, or else one flat row."""
        encoder = self.encoder
        if encoder.single_box:
            return rows.to(torch.float32, copy=True).reshape(-1, *encoder.space.shape or ())
        return torch.cat([rows[:, : encoder.pixels].float(), self._features(rows)], dim=1)

    def _standardised(self, rows: Tensor) -> Tensor:
        return ((self._features(rows) - self.mean) * self.variance.rsqrt()).clamp_(-_CLIP, _CLIP)

    def forward(self, rows: Tensor) -> Tensor:
        if not self.autocast:
            return self._forward(rows)
        with torch.autocast(rows.device.type, torch.bfloat16):
            return self._forward(rows).float()

    def _forward(self, rows: Tensor) -> Tensor:
        if self.own is not None:
            return self.own(self._own_input(rows))
        if self.frequencies is not None:
            phases = rows @ self.frequencies
            return self.dense(
                torch.cat([self._standardised(rows), phases.sin(), phases.cos()], dim=1)
            )
        if self.kind == "vector":
            return self.dense(self._standardised(rows))
        features = self._convolved(rows).permute(0, 2, 3, 1).flatten(1)
        if self.encoder.features:
            features = torch.cat([features, self._standardised(rows)], dim=1)
        return self.dense(features)

    def _convolved(self, rows: Tensor) -> Tensor:
        if self.background is None or not self._is_a_stack_of_bytes(rows):
            return self.convolutions(self._image(rows))
        first, _, *others = self.convolutions
        maps = frames.rectified(rows, self.background, float(self.peak), cast("nn.Conv2d", first))
        for layer in others:
            maps = layer(maps)
        return maps

    def take_as_background(self, rows: Tensor) -> None:
        """Unless there is one already, which the weights have then been learnt against."""
        if self.background is not None and not self.background.any():
            self.background.copy_(self._pixels(rows).median(0).values)

    @property
    def scales_are_final(self) -> bool:
        """Whether `observe` would change nothing."""
        return self.large_bytes and not self.encoder.features and float(self.peak) == _WHITE

    def gauge_bytes(self, rows: Tensor) -> None:
        if self.large_bytes and self.peak < _WHITE:
            brightest = float(rows[:, : self.encoder.pixels].max())
            self.peak.clamp_(min=brightest if brightest < _DIMMEST_PICTURE else _WHITE)

    @torch.no_grad()
    def observe(self, rows: Tensor) -> None:
        """Update the features' running mean and variance, and the image's peaks."""
        self.gauge_bytes(rows)
        if self.kind != "vector" and not self.large_bytes:
            self.peak *= self._image(rows).float().abs().amax((0, 2, 3)).clamp(min=1)
        if self.encoder.features:
            variance, mean = torch.var_mean(self._features(rows), dim=0, correction=0)
            self.seen += len(rows)
            share, shift = len(rows) / self.seen, mean - self.mean
            self.variance.lerp_(variance + (1 - share) * shift**2, share).clamp_(min=1e-8)
            self.mean += share * shift


def _module(own: OwnNetwork) -> nn.Module:
    try:
        module = (
            copy.deepcopy(own) if isinstance(own, nn.Module) else own() if callable(own) else own
        )
    except TypeError as error:
        raise InputError(f"The network could not be made without arguments: {error}") from None
    if not isinstance(module, nn.Module):
        raise InputError(
            f"The network is {module!r:.80}, not a torch module or a function that makes one."
        )
    return module.cpu()


def initialise(layer: nn.Linear | nn.Conv2d, gain: float) -> None:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
