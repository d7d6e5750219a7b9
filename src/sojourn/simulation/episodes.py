"""Simulated returns: rewards summed to the episode's end, or until the discount makes them negligible."""

from typing import NamedTuple

import numpy as np

from sojourn.core.errors import InputError
from sojourn.simulation.player import LIFT_THE_LIMIT, STEPS, Player, Runs

_FEWEST_RUNS = 10
_SHORT_CUT = 30_000
"""Once one episode has failed to end, every episode is scored on this many first steps."""
_SMALL_DISCOUNT = 1e-5
_VANISHING_DISCOUNT = 1e-15
_NEGLIGIBLE = 1e-3
_TAIL_FACTOR = 10
"""The rewards after a run stops are taken to be at most this many times its `tail`. That is enough even
for rewards that grow almost as fast as the discount shrinks them."""


class NeverEnds(InputError):
    """A total was asked for, of a policy that does not reach an end."""


class _Episode(NamedTuple):
    total: float
    early_total: float
    """The return of the first `_SHORT_CUT` steps."""
    length: int
    tail: float
    """Σ |discounted reward| over the discount's last tenfold fall, if the discount ended the run."""
    unfinished: float
    """The discount that was left when our own limit on steps cut the episode, or 0."""
    interrupted: float
    """The discount at which a time limit first restarted a process without end, or 0."""


def episodes(
    player: Player, steps: int, most_steps: int, most_runs: float, *, must_end: bool
) -> Runs:
    """Play at least ten episodes and `steps` steps; up to `most_steps` while all returns are equal."""
    longest = max(5 * steps, _FEWEST_RUNS * _SHORT_CUT)
    played: list[_Episode] = []
    measures: list[dict[str, float]] = []
    endless = False
    wanted_steps = max(steps, min(most_steps, STEPS))
    while len(played) < _FEWEST_RUNS or (len(played) < most_runs and player.steps < wanted_steps):
        episode = _play(player, _SHORT_CUT if endless else longest)
        played.append(episode)
        measures.append(player.measured)
        if episode.total != played[0].total:
            wanted_steps = steps
        endless = endless or episode.unfinished > _NEGLIGIBLE
        if endless and must_end:
            raise NeverEnds(
                f"The policy did not end within {longest:,} steps. Give a discount, or more steps."
            )

    totals, early_totals, lengths, tails, unfinished, interrupted = np.array(played).T
    ones = np.ones(len(played))
    if endless:
        unsettled = (
            f"A run was still going after {longest:,} steps, so the score is of the first "
            f"{_SHORT_CUT:,} of each. Evaluate the policy with more steps, or if the process never "
            "ends, with a discount rate of 0 for its long-run average."
        )
        return Runs(early_totals, ones, np.minimum(lengths, _SHORT_CUT), unsettled)
    size, error = np.sqrt(np.mean(totals**2)), totals.std() / np.sqrt(len(played))
    missed = float(size * (unfinished + interrupted).mean())
    if missed > max(error, _NEGLIGIBLE * size):
        unsettled = (
            "The environment's time limit cut the runs while the discount was still "
            f"{interrupted.mean():.2g}. {LIFT_THE_LIMIT}"
        )
        return Runs(totals, ones, lengths, unsettled)
    return Runs(totals, ones, lengths, None, missed + _TAIL_FACTOR * float(tails.mean()), measures)


def _play(player: Player, longest: int) -> _Episode:
    player.start()
    total = early_total = absolute_sum = earlier_sum = interrupted = 0.0
    weight, next_check = 1.0, 10 * _SMALL_DISCOUNT
    for length in range(1, longest + 1):
        reward, discount, _, terminated, truncated = player.step()
        total += weight * reward
        absolute_sum += weight * abs(reward)
        weight *= discount
        if length <= _SHORT_CUT:
            early_total = total
        if terminated or (truncated and player.task.episodic):
            return _Episode(total, early_total, length, 0.0, 0.0, 0.0)
        if truncated:
            interrupted = interrupted or weight
            player.restart()
        if weight <= next_check:
            tail = absolute_sum - earlier_sum
            faded = weight <= _SMALL_DISCOUNT and tail < _SMALL_DISCOUNT * absolute_sum
            if faded or (weight <= _VANISHING_DISCOUNT and not absolute_sum) or not weight:
                tail = tail if weight else 0.0
                return _Episode(total, early_total, length, tail, 0.0, interrupted)
            earlier_sum, next_check = absolute_sum, weight / 10
    return _Episode(total, early_total, longest, 0.0, weight, interrupted)
