"""Which counts of options race, for how long, and how their scores are judged.

The race is successive halving (Karnin, Koren and Somekh, 2013), except that the flat control, which has
one option, runs in every round. Each count has several seeds, and two counts are told apart by Welch's
test at 5%.
"""

import math
from collections.abc import Mapping

from sojourn.agents.oc_sqo.welch import beats
from sojourn.core.arrays import Floats
from sojourn.core.budget import UNLIMITED, Budget

FLAT = 1
TOO_SHORT = "The steps were too few to tell whether options help: candidates finished no episode."
_FINALISTS = 2
_SHARE_OF_STEPS = 0.45
_SHARE_OF_EPISODES = 0.25

Scores = Mapping[int, Floats]
"""Each count's score with each seed. Higher is better."""


def counts_to_race(subgoals: int, cap: int) -> list[int]:
    """The flat control, and the counts around the estimate: an option for each subgoal, plus one."""
    counts = (subgoals, subgoals + 1, subgoals + 2) if subgoals else (2, 4, 8)
    return sorted({FLAT, *(min(count, cap) for count in counts)})


def rounds(counts: int, seeds: int, budget: Budget) -> list[Budget]:
    """How far an entrant has trained by the end of each round. The winner gets what is left."""
    round_sizes = [counts] if counts > 1 else []
    while round_sizes and round_sizes[-1] > 1 + _FINALISTS:
        round_sizes.append(1 + _kept(round_sizes[-1] - 1))
    added_steps = [
        int(_SHARE_OF_STEPS * budget.steps / len(round_sizes) / (size * seeds))
        for size in round_sizes
    ]
    winners_steps = sum(added_steps) + (1 - _SHARE_OF_STEPS) * budget.steps
    ends = []
    for k in range(len(round_sizes)):
        steps = sum(added_steps[: k + 1])
        share = _SHARE_OF_EPISODES / 2 ** (len(round_sizes) - 1 - k)
        episodes = UNLIMITED if budget.episodes == UNLIMITED else math.ceil(share * budget.episodes)
        if budget.steps == UNLIMITED:
            ends.append(Budget(UNLIMITED, episodes, share))
        else:
            ends.append(Budget(steps, episodes, steps / winners_steps))
    return ends


def _kept(rivals: int) -> int:
    return max(math.ceil(rivals / 2), _FINALISTS)


def survivors(scores: Scores) -> list[int]:
    rivals = sorted(scores.keys() - {FLAT}, key=lambda count: (-scores[count].mean(), count))
    return sorted([FLAT, *rivals[: _kept(len(rivals))]])


def best(scores: Scores) -> int:
    return max(sorted(scores), key=lambda count: scores[count].mean())


def winner(scores: Scores) -> int:
    """The smallest count that cannot be told apart from the best."""
    top = scores[best(scores)]
    return min(count for count in scores if not beats(top, scores[count]))


def verdict(scores: Scores, chosen: int) -> str:
    if FLAT not in scores:
        return f"{chosen} options scored best. No flat control was run."
    if chosen != FLAT and beats(scores[chosen], scores[FLAT]):
        return f"Options help here: {chosen} of them beat the flat control."
    return "Options do not help here: no count was clearly better than the flat control."
