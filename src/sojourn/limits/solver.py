"""From a model and limits to the best policy within them, checked by an exact evaluation."""

from collections.abc import Hashable
from dataclasses import fields, replace
from functools import partial
from itertools import product

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError, SolveError
from sojourn.exact.decisions import STOP, Decisions, Iterate
from sojourn.exact.graph import end_components
from sojourn.exact.occupancy import start_law, visits_of
from sojourn.exact.solution import Solution
from sojourn.exact.solver import check_tolerance, solve_posed
from sojourn.exact.soundness import names_of, well_posed
from sojourn.limits.columns import Column, Columns, Impossible, Mix, Program, rows_of
from sojourn.limits.limit import Limit
from sojourn.limits.solution import LimitedSolution, LotterySolution
from sojourn.limits.stationary import candidates
from sojourn.model.actions import Mixture
from sojourn.model.following import drawing
from sojourn.model.smdp import SMDP, Draws

_MOST_ROUNDINGS = 32


def program_of(model: SMDP, criterion: Criterion, limits: list[Limit], tolerance: float) -> Program:
    check_tolerance(tolerance)
    if criterion.name == "total":
        raise InputError(
            "Limits hold for the long-run average or under a discount. Give a discount."
        )
    if model.boxes:
        raise InputError(f"{model.source} has continuous actions. For limits, list some of them.")
    d = well_posed(model, Decisions.of_model(model, criterion)).decisions
    amounts = [d.cost]
    instant_loops = end_components(d, d.time == 0)
    for limit in limits:
        amounts.append(limit.load(partial(_by_row, model, criterion)) / d.unit)
        if len(endless := np.flatnonzero(instant_loops & (amounts[-1] < 0))):
            raise InputError(
                f"{model.source}: a loop through {names_of(model, model.row_state[endless])} changes "
                f"{limit.measure} while no time passes. Give one of its transitions a duration."
            )
    bounds = np.array([limit.ceiling for limit in limits])
    return Program(d, np.array(amounts), bounds, start_law(model.start, d.n_states), tolerance)


def _by_row(model: SMDP, criterion: Criterion, measure: str) -> Floats:
    return model.rows.counting(measure).embedded(criterion.rate).cost


def solve_within(
    model: SMDP, criterion: Criterion, limits: list[Limit], tolerance: float
) -> LimitedSolution:
    """The limits hold from the start states. The model has been posed."""
    limits = list(dict.fromkeys(each.in_terms_of(model, criterion) for each in limits))
    with np.errstate(all="ignore"):  # an overflow on the way shows in the bound
        columns = Columns(program_of(model, criterion, limits, tolerance))
        try:
            mix = columns.best_mix()
        except Impossible as impossible:
            raise _refusal(model, criterion, limits, impossible) from None
        return _Answer(model, criterion, limits, columns, mix).solution()


def _refusal(
    model: SMDP, criterion: Criterion, limits: list[Limit], impossible: Impossible
) -> InputError:
    limit, earlier = limits[impossible.limit], " and ".join(map(str, limits[: impossible.limit]))
    best = limit.sign * impossible.least + 0.0
    if limit.whole:
        best = _best_share(model, criterion, limit, limits[: impossible.limit])
    subject = (
        f"the discounted sum of {limit.measure}"
        if criterion.rate and not limit.whole
        else limit.subject
    )
    return InputError(
        f"{model.source}: no policy meets {limit}{earlier and f' together with {earlier}'}. "
        f"The {'least' if limit.sign > 0 else 'most'} that {subject} can "
        f"{'then ' * bool(earlier)}be is {best:.10g}."
    )


def _best_share(model: SMDP, criterion: Criterion, limit: Limit, earlier: list[Limit]) -> float:
    """By Dinkelbach's method: the share of the policy with the least load is the next bound to try."""
    stays = model.rows.stays
    for _ in range(_MOST_ROUNDINGS):
        load = limit.load(lambda name: np.array(stays.measures[name]))
        loaded = replace(stays, cost=load[0], cost_rate=load[1], end_cost=load[2])
        posed = replace(model, rows=replace(model.rows, stays=loaded), objective="cost")
        least = (
            solve_within(posed, criterion, earlier, 1e-6)
            if earlier
            else solve_posed(posed, criterion)
        )
        share = limit.value(least.measures)
        if not abs(share - limit.bound) > 1e-9 * abs(share):
            break
        limit = limit._replace(bound=share)
    return share


class _Answer:
    def __init__(
        self, model: SMDP, criterion: Criterion, limits: list[Limit], columns: Columns, mix: Mix
    ) -> None:
        self.model, self.criterion, self.limits = model, criterion, limits
        self.columns, self.mix = columns, mix
        self.program = columns.program._replace(bounds=columns.bounds)
        tolerance = self.program.tolerance
        self.leeway = tolerance * columns.scales()
        sizes = np.abs(self.program.amounts[0])
        paid = [sizes[each.policy] @ each.visits for each in mix.columns] @ mix.shares
        near_zero = 1e-5 * np.abs(columns.found[0].totals[0]) + 1e-5 * sizes.mean()
        self.allowed_error = tolerance * (max(paid, near_zero) + mix.prices @ columns.scales())

    def solution(self) -> LimitedSolution:
        assert self.columns.latest
        for chances in candidates(self.program, self.mix, self.columns.latest.policy):
            found = self._evaluated(chances)
            if self._does_as_the_mix(found):
                return self._completed(LimitedSolution, found, chances)
        return self._lottery()

    def _evaluated(self, chances: Floats) -> Solution:
        return solve_posed(_following(self.model, chances), self.criterion, self.program.tolerance)

    def _does_as_the_mix(self, solution: Solution) -> bool:
        measures = [each.load(solution.measures.__getitem__) for each in self.limits]
        loss = self.model.sign * solution.score - self.mix.value
        return loss <= self.allowed_error / 2 + solution.error_bound and self._meets(
            np.array(measures)
        )

    def _meets(self, measures: Floats) -> bool:
        return bool((measures <= self.program.bounds + self.leeway).all())

    def _completed(
        self,
        kind: type[LimitedSolution],
        found: Solution,
        chances: Floats,
        lottery: tuple[tuple[float, Solution], ...] = (),
    ) -> LimitedSolution:
        gap = max(self.model.sign * found.score - self.mix.floor, 0) + found.error_bound
        assert self.columns.latest
        largest = np.abs(self.columns.latest.answer(self.program.decisions)).max()
        if not gap <= self.allowed_error + found.error_bound + self.program.tolerance * largest:
            raise SolveError(
                f"{self.model.source}: within the limits, the error could only be bounded by "
                f"{gap:.3g}. Remove events too rare to matter, or raise the tolerance."
            )
        own = {each.name: getattr(found, each.name) for each in fields(Solution)}
        own |= {
            "error_bound": gap,
            "method": f"column generation over {self.columns.solves} policies",
            "iterations": self.columns.iterations,
        }
        prices = dict(zip(map(str, self.limits), self.mix.prices.tolist(), strict=True))
        for each in self.limits:
            if each.whole:  # loosening a share by 1 loosens its load by the whole
                drawn = lottery or [(1.0, found)]
                prices[str(each)] *= sum(chance * one.measures[each.whole] for chance, one in drawn)
        unmixed = self._best_unmixed(chances) if found.model.draws else found
        return kind(**own, prices=prices, unmixed=unmixed, lottery=lottery, _limits=self.limits)

    def _best_unmixed(self, chances: Floats) -> Solution | None:
        tried = [*self.columns.found, *map(self.program.column, self._roundings(chances))]
        if not (allowed := [each for each in tried if self._meets(each.totals[1:])]):
            return None
        return self._unmixed(min(allowed, key=lambda each: each.totals[0]).policy)

    def _roundings(self, chances: Floats) -> list[Ints]:
        """The policies that always take one of the actions between which this one draws."""
        d, rows = self.program.decisions, np.flatnonzero(chances)
        state, policy = self.model.row_state[rows], np.full(len(self.model.states), STOP)
        policy[state] = rows
        mixed = np.flatnonzero(np.bincount(state) > 1)
        if 2 ** len(mixed) > _MOST_ROUNDINGS:
            return []
        roundings = []
        for choice in product(*(rows[state == each] for each in mixed)):
            policy[mixed] = choice
            if d.time.all() or not end_components(d, _taken(d, policy) & (d.time == 0)).any():
                roundings.append(policy.copy())
        return roundings

    def _unmixed(self, policy: Ints) -> Solution:
        chain = self.model.taking(rows_of(policy))
        return solve_posed(chain, self.criterion, self.program.tolerance)

    def _lottery(self) -> LimitedSolution:
        d, shares = self.program.decisions, self.mix.shares
        policies = _alike_where_unreached(self.program, self.mix.columns)
        drawn = list(map(self._unmixed, policies))
        chances = shares @ np.array([_taken(d, policy) for policy in policies])
        chain = _following(self.model, chances)
        gains = self.model.sign * shares @ np.array([each.gains for each in drawn], float)
        values = self.model.sign * shares @ np.array([each.values for each in drawn], float)
        found = replace(
            drawn[0],
            model=chain,
            error_bound=max(each.error_bound for each in drawn),
            _decisions=Decisions.of_model(chain, self.criterion),
            _iterate=Iterate(drawn[0]._rows, values, gains),
            _actions=chain.actions,
            _row_action=chain.row_action,
        )
        lottery = tuple(zip(shares.tolist(), drawn, strict=True))
        return self._completed(LotterySolution, found, chances, lottery)


def _taken(d: Decisions, policy: Ints) -> np.ndarray:
    return np.bincount(rows_of(policy), minlength=len(d.cost)) > 0


def _alike_where_unreached(program: Program, columns: list[Column]) -> list[Ints]:
    """So that they show only the differences that matter."""
    d, start = program.decisions, program.start
    reached = [sum(visits_of(d, each.policy, start, passing_too=True)) > 0 for each in columns]
    common = columns[0].policy
    for each, seen in zip(columns, reached, strict=True):
        common = np.where(seen, each.policy, common)
    return [
        np.where(seen, each.policy, common) for each, seen in zip(columns, reached, strict=True)
    ]


def _following(model: SMDP, chances: Floats) -> SMDP:
    """The model under the policy that takes each row with its chance."""
    rows = np.flatnonzero(chances)
    states, codes = model.row_state[rows], model.row_action[rows]
    _, first, counts = np.unique(states, return_index=True, return_counts=True)
    if counts.max() == 1:
        return model.taking(rows)
    chosen: list[Hashable] = [model.actions[code] for code in codes[first].tolist()]
    for place in np.flatnonzero(counts > 1).tolist():
        own = rows[first[place] : first[place] + counts[place]].tolist()
        chosen[place] = Mixture({model.action_of(row): float(chances[row]) for row in own})
    draws = Draws(model.rows.take(rows), states, chances[rows], codes, model.actions)
    return drawing(model, draws, chosen)
