"""A whole policy as one PyTorch module, from the environment's observation to its action.

Policies encode, choose and decode in NumPy, which is faster for one observation but cannot be
exported. These modules put the same steps around the same network, as tensor operations.
"""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from sojourn.networks.acting import FORBIDDEN
from sojourn.networks.heads import OptionNetwork
from sojourn.spaces.description import Space
from sojourn.spaces.encoding import ChoicesDecoder, Decoder, Encoder

Tensors = dict[str, Tensor]
"""Inputs or outputs by their names. The first axis of each is the batch."""
MASK = "action_mask"


class _Part(nn.Module):
    """Encodes one part of an observation as float32 columns, as `Encoder.write` does."""

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.one_hot = space.kind == "discrete"
        if self.one_hot:
            # For each column: the digit that it looks at, and the value that makes it 1.
            digits = np.repeat(np.arange(len(space.sizes)), space.sizes)
            values = [
                np.arange(n) + start for n, start in zip(space.sizes, space.starts, strict=True)
            ]
            self.digits = nn.Buffer(torch.tensor(digits))
            self.values = nn.Buffer(torch.tensor(np.concatenate(values)))

    def forward(self, batch: Tensor) -> Tensor:
        flat = batch.reshape(batch.shape[0], -1)
        return (flat.index_select(1, self.digits) == self.values if self.one_hot else flat).float()


class PolicyGraph(nn.Module, ABC):
    """Encodes the observation and runs the network. A subclass reads the network's outputs."""

    def __init__(self, network: nn.Module, encoder: Encoder, decoder: Decoder) -> None:
        super().__init__()
        self.network, self.continuous, self.size = network, decoder.continuous, decoder.size
        parts = [encoder.image, *encoder.others] if encoder.image else encoder.others
        self.spaces = [space for _, space in parts]
        self.names = [".".join(["observation", *map(str, keys)]) for keys, _ in parts]
        self.parts = nn.ModuleList(map(_Part, self.spaces))
        if not self.continuous:
            self.actions = nn.Buffer(torch.tensor(np.array(decoder.actions(np.arange(self.size)))))
            return
        box = decoder.space
        self.action_shape, self.action_dtype = (
            tuple(box.shape or ()),
            getattr(torch, str(box.dtype)),
        )
        self.middle, self.half_width, self.low, self.high = (
            nn.Buffer(torch.tensor(each).reshape(self.action_shape))
            for each in (decoder.middle, decoder.half_width, box.low, box.high)
        )

    def example(self, *, masked: bool) -> Tensors:
        """Inputs to trace with. A batch of one would be taken for a constant size."""
        inputs = {
            name: torch.zeros(2, *space.shape or (), dtype=getattr(torch, space.dtype or "int64"))
            for name, space in zip(self.names, self.spaces, strict=True)
        }
        return inputs | {MASK: torch.ones(2, self.size, dtype=torch.int8)} if masked else inputs

    def forward(self, inputs: Tensors) -> Tensors:
        columns = [part(inputs[name]) for name, part in zip(self.names, self.parts, strict=True)]
        return self._read(self.network(torch.cat(columns, dim=1)), inputs.get(MASK))

    @abstractmethod
    def _read(self, outputs: Tensor, mask: Tensor | None) -> Tensors: ...

    def _finite(self, scores: Tensor, mask: Tensor | None) -> Tensors:
        """The allowed action with the highest score, and the softmax over the allowed ones."""
        if mask is not None:
            scores = scores.masked_fill(~mask.bool(), FORBIDDEN)
        return {"action": self.actions[scores.argmax(-1)], "probabilities": scores.softmax(-1)}

    def _continuous(self, points: Tensor) -> Tensors:
        """The points in the environment's units, clipped as by `Decoder.actions`, and unclipped."""
        mean = self.middle + self.half_width * points.reshape(
            *points.shape[:-1], *self.action_shape
        )
        action = mean.maximum(self.low).minimum(self.high)
        return {"action": action.to(self.action_dtype), "mean": mean}


class QGraph(PolicyGraph):
    def _read(self, outputs: Tensor, mask: Tensor | None) -> Tensors:
        return {"action": self._finite(outputs, mask)["action"], "values": outputs}


class ActorGraph(PolicyGraph):
    def _read(self, outputs: Tensor, mask: Tensor | None) -> Tensors:
        if self.continuous:
            return {"action": self._continuous(outputs)["action"]}
        return self._finite(outputs, mask)


class ChoicesGraph(PolicyGraph):
    """The mask and the probabilities have the options of all the choices end to end."""

    def __init__(self, network: nn.Module, encoder: Encoder, decoder: ChoicesDecoder) -> None:
        super().__init__(network, encoder, decoder)
        self.sizes = decoder.choices.sizes

    def _read(self, outputs: Tensor, mask: Tensor | None) -> Tensors:
        if mask is not None:
            outputs = outputs.masked_fill(~mask.bool(), FORBIDDEN)
        by_choice = outputs.split(self.sizes, dim=1)
        return {
            "action": torch.stack([each.argmax(1) for each in by_choice], dim=1),
            "probabilities": torch.cat([each.softmax(1) for each in by_choice], dim=1),
        }


class OptionGraph(PolicyGraph):
    """With several options, the second axis of every output is the option."""

    network: OptionNetwork

    def __init__(
        self, network: OptionNetwork, encoder: Encoder, decoder: Decoder, centring: float
    ) -> None:
        super().__init__(network, encoder, decoder)
        # In float32, a large offset would round away the differences between the options' values.
        self.offset = nn.Buffer(torch.tensor(network.centre + centring, dtype=torch.float64))
        self.unit = nn.Buffer(torch.tensor(network.unit, dtype=torch.float64))

    def _read(self, outputs: Tensor, mask: Tensor | None) -> Tensors:
        heads, log_spread = self.network.split(outputs), self.network.log_spread
        if log_spread is None:
            acting = self._finite(heads.policies, None if mask is None else mask.unsqueeze(1))
        else:
            acting = self._continuous(heads.policies)
            spread = self.half_width * log_spread.exp().reshape(-1, *self.action_shape)
            acting["spread"] = spread.expand_as(acting["mean"])
        values = {"values": self.offset + self.unit * heads.values.double()}
        if self.network.options == 1:
            return {name: output.squeeze(1) for name, output in acting.items()} | values
        return acting | values | {"termination": heads.terminations.sigmoid()}
