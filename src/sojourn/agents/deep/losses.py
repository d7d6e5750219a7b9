"""The loss of Option-Critic with PPO's clipped objective (Schulman et al., 2017):

    policy       -min(ρ A, clip(ρ, 1 ± c) A) - w H(π_o(·|s))      ρ = π_o(a|s) / π_o,old(a|s)
    critic       (Q_Ω(s,o) - return)² / 2
    termination  β_o'(s) (Q_Ω(s,o') - V(s) + ξ) - 0.4 ξ H(β_o'(s))   o' is the option that arrived in s

With one option and ξ = 0 the last term vanishes, and the rest is PPO's loss. With several, each
return also pulls a little on every option's value. Else an idle option's value would lag behind
the rising returns, and it would never be chosen again. The entropy of β keeps it from sinking to 0,
where one option would last for whole episodes: among equal options it settles at 1/13.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from sojourn.agents.deep.settings import OnPolicySettings
from sojourn.networks.acting import FORBIDDEN
from sojourn.networks.heads import Heads

_SHARED_TARGET_WEIGHT = 0.25


class Samples(NamedTuple):
    option: Tensor
    action: Tensor
    log_probability: Tensor
    """Of the action, under the policy that took it."""
    advantage: Tensor
    target: Tensor
    """The return that Q_Ω is fitted to, in the network's units."""
    arriving: Tensor
    """The option o' that was in force on arrival in the state."""
    staying: Tensor
    """The advantage of keeping the `arriving` option; 0 at an episode's start, where none arrives."""
    softness: Tensor
    """The weight of the entropy bonus on that option's termination; also 0 at an episode's start."""
    mask: Tensor | None


def likelihood(
    heads: Heads, log_std: Tensor | None, option: Tensor, action: Tensor, mask: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Each action's log-probability under its option, and the mean entropy of those policies."""
    policies = heads.policies
    if policies.shape[1] > 1:
        policies = policies.gather(1, option[:, None, None].expand(-1, 1, policies.shape[2]))
    policies = policies.squeeze(1)
    if log_std is not None:
        log_std = log_std[option]
        constant = log_std.sum(1) + policies.shape[1] * math.log(2 * math.pi) / 2
        distance = ((action - policies) / log_std.exp()).square().sum(1)
        return -distance / 2 - constant, constant.mean() + policies.shape[1] / 2
    logs = (policies if mask is None else policies.masked_fill(~mask, FORBIDDEN)).log_softmax(1)
    return logs.gather(1, action[:, None]).squeeze(1), (logs.exp() * logs).sum() / -len(logs)


def option_critic_loss(
    heads: Heads, log_std: Tensor | None, samples: Samples, agent: OnPolicySettings
) -> Tensor:
    log_probability, entropy = likelihood(
        heads, log_std, samples.option, samples.action, samples.mask
    )
    ratio, advantage = (log_probability - samples.log_probability).exp(), samples.advantage
    surrogate = torch.minimum(
        ratio * advantage, ratio.clamp(1 - agent.clip, 1 + agent.clip) * advantage
    )
    value = heads.values.gather(1, samples.option[:, None]).squeeze(1)
    critic = torch.nn.functional.mse_loss(value, samples.target)
    loss = agent.value_weight / 2 * critic - surrogate.mean() - agent.entropy * entropy
    if heads.values.shape[1] == 1:
        return loss
    pooled = (heads.values - samples.target[:, None]).square().mean()
    loss = loss + agent.value_weight / 2 * _SHARED_TARGET_WEIGHT * pooled
    logit = heads.terminations.gather(1, samples.arriving[:, None]).squeeze(1)
    # The entropy's gradient is -logit times that of β.
    weight = samples.staying.addcmul(samples.softness, logit.detach())
    return loss + (logit.sigmoid() * weight).mean()
