"""Runs whose rewards are summed: to the episode's end, or until a discount leaves nothing to add."""

from typing import NamedTuple

import numpy as np

from sojourn.core.errors import InputError
from sojourn.simulation.player import LIFT_THE_LIMIT, STEPS, Player, Runs

_FEWEST_RUNS = 10
_SHORT_CUT = 30_000
"""Once an episode has proved endless, all are scored on this many steps."""
_FORGOTTEN = 1e-5
_LOST_IN_ROUNDING = 1e-15
_NEGLIGIBLE = 1e-3
_TAILS_TO_COME = 10
"""Enough even for amounts that grow almost as fast as the discount shrinks them."""


class NeverEnds(InputError):
    """A total was asked for, of a policy that does not reach an end."""


class _Episode(NamedTuple):
    total: float
    early_total: float
    """Of the steps before the short cut."""
    length: int
    tail: float
    """The size of the rewards over the last tenfold fall of the discount, if that ended the run."""
    unfinished: float
    """The discount at which we cut it, or 0."""
    interrupted: float
    """The discount at which a time limit first restarted a process without end, or 0."""


def episodes(
    player: Player, steps: int, most_steps: int, most_runs: float, *, must_end: bool
) -> Runs:
    """At least ten, and enough to take `steps`; up to `most_steps` while they all earn the same."""
    longest = max(5 * steps, _FEWEST_RUNS * _SHORT_CUT)
    played: list[_Episode] = []
    endless = varied = False
    while len(played) < _FEWEST_RUNS or (
        len(played) < most_runs
        and player.steps < (steps if varied else max(steps, min(most_steps, STEPS)))
    ):
        played.append(episode := _play(player, _SHORT_CUT if endless else longest))
        varied = varied or episode.total != played[0].total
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
    return Runs(totals, ones, lengths, None, missed + _TAILS_TO_COME * float(tails.mean()))


def _play(player: Player, longest: int) -> _Episode:
    player.start()
    total = early_total = size = earlier_size = interrupted = 0.0
    weight, next_check = 1.0, 10 * _FORGOTTEN
    for length in range(1, longest + 1):
        reward, discount, _, terminated, truncated = player.step()
        total += weight * reward
        size += weight * abs(reward)
        weight *= discount
        if length <= _SHORT_CUT:
            early_total = total
        if terminated or (truncated and player.task.episodic):
            return _Episode(total, early_total, length, 0.0, 0.0, 0.0)
        if truncated:
            interrupted = interrupted or weight
            player.restart()
        if weight <= next_check:
            tail = size - earlier_size
            faded = weight <= _FORGOTTEN and tail < _FORGOTTEN * size
            if faded or (weight <= _LOST_IN_ROUNDING and not size) or not weight:
                return _Episode(total, early_total, length, tail * bool(weight), 0.0, interrupted)
            earlier_size, next_check = size, weight / 10
    return _Episode(total, early_total, longest, 0.0, weight, interrupted)
