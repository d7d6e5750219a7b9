"""The critic's targets across switches of option, against λ-returns summed path by path."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logit

import sojourn
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.training.plan import plan
from toys import Counter

STEPS, COST, EPSILON = 3, 0.4, 0.2
DISCOUNTS = np.array([0.9, 0.6, 0.8])
# By step and option. The values are far from the true ones, so that no step's error is 0.
REWARDS = np.array([[1.0, 0], [2, 5], [-3, 4]])
VALUES = np.array([[7.0, 1], [3, 9], [6, -2], [4, 8]])
ENDINGS = np.array([[0.5, 0.5], [0.3, 0.6], [0.7, 0.2], [0.4, 0.9]])


def paths():
    """Each way to go on from option 0: its chance, the options in force, and where one ended."""
    for events in product([(False, None), (True, 0), (True, 1)], repeat=STEPS):
        chance, options = 1.0, [0]
        for t, (ended, chosen) in enumerate(events, 1):
            ending = ENDINGS[t, options[-1]]
            if ended:
                chance *= ending * (EPSILON / 2 + (1 - EPSILON) * (chosen == VALUES[t].argmax()))
            else:
                chance *= 1 - ending
            options.append(chosen if ended else options[-1])
        yield chance, options, [True] + [ended for ended, _ in events]


def lambda_return(options, ended, discounts, trace_decay):
    earned, discount, mixture = 0.0, 1.0, 0.0
    for n in range(1, STEPS + 1):
        earned += discount * REWARDS[n - 1, options[n - 1]]
        discount *= discounts[n - 1]
        earned -= discount * COST * ended[n]
        weight = trace_decay ** (n - 1) * (1 - trace_decay if n < STEPS else 1)
        mixture += weight * (earned + discount * VALUES[n, options[n]])
    return mixture


@pytest.mark.parametrize("terminates", [False, True])
@pytest.mark.parametrize("trace_decay", [0, 0.7, 1])
def test_returns_across_a_switch_have_the_true_mean(trace_decay, terminates):
    chances, options, ended = map(np.array, zip(*paths(), strict=True))
    discounts = DISCOUNTS * [1, 1, not terminates]
    agent = sojourn.OptionCritic(
        form="deep",
        options=2,
        envs=len(chances),
        trace_decay=trace_decay,
        deliberation_cost=COST,
        option_epsilon=EPSILON,
    )
    learner = plan(pose(Counter, 0, discount_factor=0.9), agent, Budget(1000)).build(0)
    learner.batch.reset(learner.rng)

    # Each copy takes one path. Its last step opens a new episode, whose reward must not leak back.
    rollout = learner.collect(STEPS + 1)
    heads = learner.network.split(rollout.outputs)
    heads.values[:], heads.terminations[:] = VALUES[:, None], logit(ENDINGS)[:, None]
    rollout.next_outputs[:-1] = rollout.outputs[1:]
    rollout.option[:], rollout.fresh[:], rollout.arriving[1:] = options.T, ended.T, options.T[:-1]
    rollout.reward[:-1] = np.take_along_axis(REWARDS, options.T[:-1], axis=1)
    rollout.reward[-1] = 100
    rollout.discount[:-1] = discounts[:, None]
    rollout.over[:] = (np.arange(STEPS + 1) == STEPS - 1)[:, None]

    targets = learner.network.in_rewards(learner.samples(rollout).target.numpy())
    truth = [
        lambda_return(*path, discounts, trace_decay) for path in zip(options, ended, strict=True)
    ]
    assert chances @ targets[: len(chances)] == pytest.approx(chances @ truth, abs=1e-4)
