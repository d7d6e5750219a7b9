"""Notes that tell the reader of a fit what was assumed about the log."""

from collections.abc import Iterator

import numpy as np

from sojourn.core.arrays import Bools
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.log import FEWEST_STAYS, listed, sums
from sojourn.records.logs.recommend import Advice
from sojourn.records.logs.wear import MOSTLY_UNOBSERVED

_MANY, _NOISY = 0.25, 0.15


def notes_on(estimate: Estimate, practice: Bools, advice: Advice) -> tuple[str, ...]:
    """`practice` marks the rows of the logged mix."""
    log, survival = estimate.log, estimate.survival
    size = estimate.outcomes.pools
    beyond = sums(log.pool, survival.chances(np.ones(len(log))) * survival.in_tail)
    never_ends = sums(log.pool, log.finished) == 0
    stays = np.bincount(log.pool)
    often = stays >= FEWEST_STAYS
    cases = {
        "Units' first stays of {} seem to have begun before the records, so their lengths are not "
        "taken as whole.": sums(log.pool, ~survival.whole) >= _MANY * stays,
        "A quarter or more of the stays of {} outlast the records. The rest of their length is "
        "fitted, and the interval allows for that.": often & ~never_ends & (beyond >= _MANY),
        "No stay of {} has ended yet, so it is taken to last long. If its units left the records "
        "instead, close each with a row that has no action.": often & never_ends,
        "The logged practice is priced without {}, which leads where the log shows no way on.": (
            sums(estimate.row_pool, ~practice, size) > 0
        ),
    }
    by_pool = (
        note.format(listed([log.name_of(stay) for stay in survival.first[:-1][pools]]))
        for note, pools in cases.items()
        if pools.any()
    )
    on_readings = *_on_a_young_fleet(estimate), *_on_noise(estimate)
    return *log.notes, *by_pool, *on_readings, *_on_the_rejected_policy(estimate, advice)


def _on_a_young_fleet(estimate: Estimate) -> Iterator[str]:
    if estimate.bands and estimate.unobserved_share > MOSTLY_UNOBSERVED:
        yield (
            "The fleet is young: the records do not show what becomes of units past "
            f"{estimate.log.states[estimate.bands.most_worn]!r}. Letting them run on may cost more "
            "than the figures say."
        )


def _on_noise(estimate: Estimate) -> Iterator[str]:
    if not (bands := estimate.bands):
        return
    log, count = estimate.log, len(bands.low)
    steps = (
        log.finished & (log.action == bands.running) & (log.state < count) & (log.target < count)
    )
    if steps.any() and np.mean(bands.direction * (log.target - log.state)[steps] < 0) > _NOISY:
        yield (
            "Readings often go back without any work. If that is noise, wear seems slower than it is, "
            "and in a young fleet the costs are too low. Smooth each unit's readings first."
        )


def _on_the_rejected_policy(estimate: Estimate, advice: Advice) -> Iterator[str]:
    if not advice.promising or (advice.promising[0] == advice.policy).all():
        return
    (policy, found), log, state = advice.promising, estimate.log, estimate.row_state
    steps, last = [], None
    for row in np.flatnonzero((policy > 0) & (advice.policy < 1)):
        action = log.actions[estimate.row_action[row]]
        in_band = estimate.bands and state[row] < len(estimate.bands.low)
        if not (in_band and action == last):
            steps.append(f"{action!r} {'from' if in_band else 'in'} {log.states[state[row]]!r}")
        last = action
    yield (
        f"The most promising rule is {listed(steps)}. It may be better by {found.saving[1]:.3g} or "
        f"worse by {-found.saving[0]:.3g}, so it needs more records."
    )
