"""Adam with gradient clipping, through PyTorch's fused kernel.

Its functional form is used because on small networks the Optimizer class costs more than the step.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from sojourn.core.errors import TrainingError
from sojourn.core.storage import Checkpoint


class Optimiser:
    def __init__(self, network: nn.Module, max_gradient: float) -> None:
        self.parameters: list[Tensor] = [
            each for each in network.parameters() if each.requires_grad
        ]
        self.max_gradient, device = max_gradient, self.parameters[0].device
        self.moments = {
            "first": [torch.zeros_like(each) for each in self.parameters],
            "second": [torch.zeros_like(each) for each in self.parameters],
            "steps": [torch.zeros((), device=device) for _ in self.parameters],
        }
        # The sum of losses and gradient norms, which stays finite only if they all are.
        self._finite_check = torch.zeros((), device=device)

    def descend(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        with torch.no_grad():
            gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
            norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
            self._finite_check += norm + loss
            first, second, steps = self.moments.values()
            adam(
                self.parameters,
                gradients,
                first,
                second,
                [],
                steps,
                fused=True,
                grad_scale=(norm / self.max_gradient).clamp_(min=1.0),
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=0.0,
                eps=1e-5,
                maximize=False,
            )
        for parameter in self.parameters:
            parameter.grad = None

    def check(self) -> None:
        """Raise if any step since the last check was not finite. Only this waits for the device."""
        if not np.isfinite(self._finite_check.item()):
            raise TrainingError(
                "The loss or its gradient became NaN or infinite. Check the observations and "
                "rewards for such values, or lower the learning rate."
            )
        self._finite_check.zero_()

    def export(self) -> Checkpoint:
        return {
            name: [each.cpu().numpy() for each in tensors] for name, tensors in self.moments.items()
        }

    def restore(self, saved: Checkpoint) -> None:
        for name, tensors in self.moments.items():
            for tensor, array in zip(tensors, saved[name], strict=True):
                tensor.copy_(torch.tensor(array).reshape(tensor.shape))
