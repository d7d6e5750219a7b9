"""The counters of a tabular loop, in one record that kernels can update, and its log of episodes."""

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import inline

COLUMNS = ("step", "episode", "return", "discounted_return", "length", "time", "options_started")
WHOLE_COLUMNS = ("step", "episode", "length", "options_started")
BETWEEN_EPISODES = -1

_COUNTS = (
    "steps",
    "episodes",
    "logged",  # lines of the log that are filled
    "state",
    "held",  # the action or option that the loop has chosen for `state`
    "length",  # of this episode so far
    "started",  # options started in this episode
    "all_started",  # options started in all episodes
    "trail",  # steps that the current option has stored for replay
    "straying",  # whether the current choice was an exploratory one
    "changes",  # times that the task was seen to change
    "changed_at",  # the episodes that had been played by the last of those
    "suspect",  # the state that has stopped ending episodes
    "misses",  # the times running that it has failed to
    "role",  # who plays OC-SQO's episode
    "surveying",  # whether its explorer's episodes are outside the budget
    "began",  # the state in which it began
    "noted",  # steps that it has stored in this round
    "judged",  # episodes likewise
)
_SUMS = (
    "plain",  # this episode's undiscounted return
    "discounted",  # its discounted return
    "discount",  # the product of its steps' discounts
    "time",  # its duration
    "gain",  # the estimated reward per unit time
    "mean_time",  # the running mean of a step's discounted time
)
TALLY = np.dtype([(name, np.int64) for name in _COUNTS] + [(name, float) for name in _SUMS])
"""The fields' names are keys in checkpoints."""

_GAIN_STEP = 0.02
_FEWEST_ENDS, _LEAST_SHARE_OF_ENDS = 5, 0.1
_MISSES = 3
_NOT_AN_END = -1


@inline
def open_episode(tally: np.ndarray, state: int) -> None:
    now = tally[0]
    now["state"], now["length"], now["started"] = state, 0, 0
    now["plain"], now["discounted"], now["discount"], now["time"] = 0.0, 0.0, 1.0, 0.0


@inline
def count_step(
    tally: np.ndarray, state: int, reward: float, discount: float, plain: float, duration: float
) -> int:
    """Returns the episode's length so far."""
    now = tally[0]
    now["state"] = state
    now["steps"] += 1
    now["length"] += 1
    now["plain"] += plain
    now["discounted"] += now["discount"] * reward
    now["discount"] *= discount
    now["time"] += duration
    return now["length"]


@inline
def close_episode(tally: np.ndarray, log: Floats) -> None:
    now = tally[0]
    now["episodes"] += 1
    line = log[now["logged"]]
    line[0] = now["steps"]
    line[1] = now["episodes"]
    line[2] = now["plain"]
    line[3] = now["discounted"]
    line[4], line[5], line[6] = now["length"], now["time"], now["started"]
    now["logged"] += 1
    now["state"] = BETWEEN_EPISODES


@inline
def track_gain(tally: np.ndarray, change: float, time: float) -> None:
    """The gain follows the values' changes, so it is the greedy policy's (Wan et al., 2021).

    Under a discount it only centres the values, which would otherwise all have far to go.
    """
    now = tally[0]
    now["mean_time"] += (time - now["mean_time"]) / min(now["steps"] + 1, 10_000)
    if now["mean_time"] > 0:
        now["gain"] += _GAIN_STEP * change / now["mean_time"]


@inline
def has_changed(tally: np.ndarray, ends: Ints, state: int, arrived: int, ended: bool) -> bool:
    """Whether a state that had always ended the episode, and had ended a tenth of them, has now failed
    to three times running.

    `ends` counts those ends by state. Each change doubles the number that the next one needs, so a state
    that merely tends to end the episode can raise only a few false alarms.
    """
    now, count = tally[0], ends[arrived]
    ends[state] = _NOT_AN_END
    if now["misses"] and arrived == now["suspect"]:
        now["misses"] = 0 if ended else now["misses"] + 1
    elif ended:
        ends[arrived] += count != _NOT_AN_END
    else:
        ends[arrived] = _NOT_AN_END
        episodes = now["episodes"] - now["changed_at"]
        if count >= _FEWEST_ENDS << now["changes"] and count >= _LEAST_SHARE_OF_ENDS * episodes:
            now["suspect"], now["misses"] = arrived, 1
    if now["misses"] < _MISSES:
        return False
    now["misses"] = 0
    ends[:] = 0
    now["changes"] += 1
    now["changed_at"] = now["episodes"]
    return True
