"""Whether options earn their place: two candidates take turns on one stream of experience.

One is the flat agent, and the other that same agent with options to subgoals. Both learn from the whole
stream, so a turn costs the other nothing but the choice of where to go. They are judged by their
episodes in the last quarter of the steps: by the return, and then by the discounted return.

    where options are     clearly ahead     ahead     behind     clearly behind
    they take             3/4               1/2       1/8        no steps, until the steps have doubled

"Clearly" is Welch's two-sided test, on at least five episodes of each. It is at 1%, because it is looked at
again and again. Neither variance counts as less than that of all the episodes together, since a few
episodes that all missed a rare reward have none.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sojourn.agents.oc_sqo.welch import beats, interval
from sojourn.core.arrays import Floats, Ints
from sojourn.core.labels import counted
from sojourn.core.storage import Checkpoint

WITHOUT_EPISODES = "options are tried only where there are episodes to judge them by"
_JUDGED_SHARE = 0.25
_FEWEST_EPISODES, _MOST_EPISODES = 5, 1000
_CONFIDENCE = 0.995
_STEP, _LENGTH, _RETURN, _DISCOUNTED = range(4)


class Role(IntEnum):
    """Who plays an episode."""

    FLAT = 0
    OPTIONS = 1
    EXPLORER = 2


class Standing(NamedTuple):
    options_lead: bool
    clear: bool
    column: int = _RETURN
    """The one that decides."""

    @property
    def options_help(self) -> bool:
        return self.options_lead and self.clear

    @property
    def options_lose(self) -> bool:
        return self.clear and not self.options_lead


class Contest:
    def __init__(self) -> None:
        self.steps: Ints = np.zeros(len(Role), np.int64)
        """Taken in each role."""
        self.restart()

    def restart(self) -> None:
        """Forget the results, as when the task has changed."""
        self.episodes = [np.zeros((0, 4)) for _ in Role]
        """For each role, a row for each episode: its last step, length, return and discounted return."""
        self.opinion: bool | None = None
        """Whether options lead by some other evidence, which decides while the episodes are not clear."""
        self.retrial = 0
        """While options are dropped, the step from which they are tried again."""

    def record(self, role: Role, episodes: Floats) -> None:
        if not len(episodes):
            return
        self.episodes[role] = np.vstack([self.episodes[role], episodes])[-_MOST_EPISODES:]
        retried = np.sum(self.episodes[Role.OPTIONS][:, _STEP] > self.retrial) >= _FEWEST_EPISODES
        if retried:
            self.retrial = 2 * int(self.steps.sum()) if self.standing().options_lose else 0

    @property
    def options_rest(self) -> bool:
        return self.steps.sum() < self.retrial and self.standing().options_lose

    def _judged(self, role: Role) -> Floats:
        episodes = self.episodes[role]
        recent = np.sum(episodes[:, _STEP] > (1 - _JUDGED_SHARE) * self.steps.sum())
        return episodes[-max(recent, _FEWEST_EPISODES) :]

    def options_earn_less(self) -> bool:
        flat, options = (self._judged(role)[:, _RETURN] for role in (Role.FLAT, Role.OPTIONS))
        return bool(len(flat) and len(options) and options.mean() < flat.mean() - 1e-12)

    def flat_falls_short(self, usual_reward: float) -> bool:
        """Whether most of its episodes earn less than they would if every step paid the usual."""
        episodes = self._judged(Role.FLAT)
        usual = usual_reward * episodes[:, _LENGTH]
        short = (episodes[:, _RETURN] < usual) & ~np.isclose(episodes[:, _RETURN], usual)
        return bool(2 * short.sum() > len(episodes))

    def standing(self) -> Standing:
        flat, options = self._judged(Role.FLAT), self._judged(Role.OPTIONS)
        if not (len(flat) and len(options)):
            return Standing(bool(self.opinion), clear=False)
        better = np.sign(np.round(options.mean(axis=0) - flat.mean(axis=0), 12))
        # A candidate that earns less cannot make up for it by being quicker.
        columns = [c for c in (_RETURN, _DISCOUNTED) if better[c] and better[c] != -better[_RETURN]]
        for column in columns if min(len(flat), len(options)) >= _FEWEST_EPISODES else ():
            sign = better[column]
            ours, theirs = sign * options[:, column], sign * flat[:, column]
            if beats(ours, theirs, _CONFIDENCE, np.append(ours, theirs).var(ddof=1)):
                return Standing(bool(sign > 0), True, column)
        column = columns[0] if columns else _RETURN
        lead = bool(better[column] > 0) if self.opinion is None else self.opinion
        return Standing(lead, False, column)

    def shares(self, *, has_options: bool, exploring: float) -> Floats:
        """Of the steps, by role."""
        options = 0.0
        if has_options and not self.options_rest:
            lead, clear, _ = self.standing()
            options = (3 / 4 if clear else 1 / 2) if lead else 1 / 8
        return np.array([(1 - exploring) * (1 - options), (1 - exploring) * options, exploring])

    def chances(self, shares: Floats) -> Floats:
        """Of each role for the next episode, so that each gets its share of the steps."""
        lengths = np.array([self._length(role) for role in Role])
        lengths[lengths == 0] = max(lengths.max(), 1)
        return shares / lengths / np.sum(shares / lengths)

    def _length(self, role: Role) -> float:
        episodes = self._judged(role)
        return float(episodes[:, _LENGTH].mean()) if len(episodes) else 0.0

    def summary(self, count: int, sign: int, untried: str) -> dict[str, object]:
        """`count` includes the flat agent, and if it is 1, `untried` says why. `sign` is -1 for costs."""
        standing = self.standing()
        chosen = count if standing.options_lead else 1
        scores = [
            sign * self._judged(role)[:, standing.column] for role in (Role.FLAT, Role.OPTIONS)
        ]
        candidates = [
            {
                "options": options,
                "score": float(own.mean()) if len(own) else None,
                "interval": interval(own),
                "finalist": options == 1 or not standing.options_lose,
                "steps": int(steps),
            }
            for options, own, steps in zip(sorted({1, count}), scores, self.steps, strict=False)
        ]
        verdict = _verdict(standing, count, list(map(len, scores)))
        judged_by = "return" if standing.column == _RETURN else "discounted return"
        return flat_summary(untried) | {
            "options": chosen,
            "estimate": count,
            "candidates": candidates,
            "exploration_steps": int(self.steps[Role.EXPLORER]),
            "candidates_judged_by": judged_by,
            "verdict": verdict if count > 1 else _untried(untried),
        }

    def export(self) -> Checkpoint:
        return dict(vars(self))

    def restore(self, saved: Checkpoint) -> None:
        vars(self).update(saved, steps=saved["steps"].copy())


def flat_summary(untried: str) -> dict[str, object]:
    return {
        "options": 1,
        "estimate": 1,
        "option_usage": [1.0],
        "option_length": 1.0,
        "candidates": [],
        "subgoals": [],
        "exploration_steps": 0,
        "verdict": _untried(untried),
    }


def _untried(reason: str) -> str:
    return f"Inconclusive: {reason}, so it kept the flat agent."


def _verdict(standing: Standing, count: int, judged: list[int]) -> str:
    options = counted(count, "option")
    if standing.options_help:
        return f"Options help here: it kept {options}, which beat the flat agent on the same experience."
    if standing.clear:
        return f"Options do not help here: it kept the flat agent, which beat {options}."
    kept = options if standing.options_lead else "the flat agent"
    return (
        f"Inconclusive: it kept {kept}. The episodes judged, {judged[1]:,} with options and "
        f"{judged[0]:,} without, are too few or too alike to tell which is better."
    )
