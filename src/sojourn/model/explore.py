"""From a model's function to its rows, by breadth-first search from the start states."""

from array import array
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

import numpy as np

from sojourn.arrays import Ints, offsets, owners
from sojourn.errors import InputError
from sojourn.labels import label
from sojourn.model.actions import Box
from sojourn.model.amounts import objective_of
from sojourn.model.durations import Durations, Family, Law, as_law
from sojourn.model.dynamics import Dynamics, Event, Outcome
from sojourn.model.events import from_rates
from sojourn.model.rows import Rows, Stays
from sojourn.model.scipy_law import ScipyLaw
from sojourn.model.smdp import SMDP, Objective

MAX_OUTCOMES = 100_000_000
FARTHEST_POWER = 12
OUT_OF_RANGE = (ArithmeticError, ValueError)
"""What a sound function may raise at an extreme action, where its numbers overflow or vanish."""


class UnlistedState(InputError):
    """An action between the scanned ones leads to a state that the model does not have."""


def explore(dynamics: Dynamics, max_states: int) -> SMDP:
    """List the states that the start states can reach, and build their rows."""
    states = list(dynamics.start)
    writer = _RowWriter(dynamics, _appending_to(states))
    action_codes: dict[Hashable, int] = {}
    row_action, counts, boxes = array("i"), array("q"), {}
    for i, state in enumerate(states):  # the list grows as states are found
        actions = dynamics.actions(state)
        if isinstance(actions, Box):
            boxes[i] = _cut_to_reach(dynamics, state, actions)
            actions = boxes[i].scan()
        for action in actions:
            writer.add(state, action)
            row_action.append(action_codes.setdefault(action, len(action_codes)))
        if i in boxes:
            _list_at_small_scales(writer, state, boxes[i])
        counts.append(len(actions))
        if len(states) > max_states or len(writer.target) > MAX_OUTCOMES:
            raise InputError(
                f"The model passes the limit of {max_states:,} states or {MAX_OUTCOMES:,} "
                f"outcomes; the last state found is {states[-1]!r}. Bound what grows, such as "
                "a queue's length, or raise max_states. For actor-critic, give a sojourn.Dynamics, "
                "which lists nothing."
            )
    if not row_action:
        raise InputError("No start state has an action.")
    if len(set(map(label, states))) < len(states):
        raise InputError("Two different states are spelt alike, as 1 and '1' are. Use one type.")

    first_row, names = offsets(counts), list(action_codes)

    def where(row: int) -> str:
        state = states[np.searchsorted(first_row, row, "right") - 1]
        return f"State {state!r}, action {names[row_action[row]]!r}"

    return SMDP(
        states,
        first_row,
        names,
        np.asarray(row_action),
        writer.rows(owners(first_row), where),
        objective_of(writer.amounts, "The model"),
        terminal=np.asarray(counts) == 0,
        start=tuple(i for i in range(len(dynamics.start)) if counts[i]),
        boxes=boxes,
        dynamics=dynamics,
    )


def _cut_to_reach(dynamics: Dynamics, state: Hashable, box: Box) -> Box:
    """An infinite end becomes the farthest power of ten at which the function still works."""
    if box.bounded:
        return box
    ends = np.array([box.low, box.high])
    base = np.clip(1.0, box.low, box.high)
    for end, side in zip(*np.nonzero(np.isinf(ends)), strict=True):
        point, unit = base.copy(), np.copysign(max(abs(base[side]), 1), ends[end, side])
        for power in range(FARTHEST_POWER, 0, -1):
            point[side] = unit * 10.0**power
            with suppress(*OUT_OF_RANGE), np.errstate(all="ignore"):
                rows_ahead(dynamics, [(state, box.action(point))])
                break
        ends[end, side] = point[side]
    return box.cut(*ends)


def _list_at_small_scales(writer: "_RowWriter", state: Hashable, box: Box) -> None:
    """In a wide box, the chance of a next state can round to 0 at every scanned action."""
    ladders = [box.ladder(side, per_decade=1) for side in range(len(box.low))]
    for share in np.linspace(0, 1, max(map(len, ladders)))[1:-1]:
        action = box.action([rungs[round(share * (len(rungs) - 1))] for rungs in ladders])
        with suppress(*OUT_OF_RANGE), np.errstate(all="ignore"):
            for each in writer.dynamics.outcomes(state, action):
                if (each.rate if isinstance(each, Event) else each.probability) > 0:
                    writer.locate(each.next_state)


def _appending_to(states: list[Hashable]) -> Callable[[Hashable], int]:
    index = {state: i for i, state in enumerate(states)}

    def locate(state: Hashable) -> int:
        found = index.setdefault(state, len(states))
        if found == len(states):
            states.append(state)
        return found

    return locate


def rows_ahead(
    dynamics: Dynamics, pairs: list[tuple[Hashable, Hashable]]
) -> tuple[Rows, list[Hashable], Objective]:
    """A row for each state and action, without a listed model; and the states that its targets index."""
    states: list[Hashable] = []
    locate = _appending_to(states)
    writer = _RowWriter(dynamics, locate)
    rows = writer.rows_of(pairs, np.array([locate(state) for state, _ in pairs]))
    return rows, states, objective_of(writer.amounts, "The model")


def rows_at(model: SMDP, states: Iterable[int], actions: Iterable[Hashable]) -> Rows:
    """See `SMDP.rows_at`."""
    assert model.dynamics is not None

    def locate(state: Hashable) -> int:
        if (found := model.index.get(state)) is None:
            raise UnlistedState(
                f"State {state!r} is reached only between the scanned actions. Add it to start."
            )
        return found

    writer = _RowWriter(model.dynamics, locate)
    row_state = np.fromiter(states, np.int32)
    pairs = [(model.states[i], action) for i, action in zip(row_state, actions, strict=True)]
    return writer.rows_of(pairs, row_state)


class _RowWriter:
    """Gathers outcomes in typed arrays, so that memory holds no Python object for each."""

    def __init__(self, dynamics: Dynamics, locate: Callable[[Hashable], int]) -> None:
        self.dynamics, self.locate = dynamics, locate
        self.first, self.target, self.racing = array("q", [0]), array("i"), array("b")
        self.numbers = array("d")  # probability, the law's three, and the three costs
        self.scipy_laws: dict[ScipyLaw, int] = {}
        self.amounts: set[str] = set()

    def add(self, state: Hashable, action: Hashable) -> None:
        outcomes = self.dynamics.outcomes(state, action)
        racing = isinstance(outcomes[0], Event)
        try:
            if racing:
                self._add_events(state, outcomes)
            else:
                self._add_outcomes(outcomes)
        except (InputError, TypeError) as error:
            kind = UnlistedState if isinstance(error, UnlistedState) else InputError
            raise kind(f"State {state!r}, action {action!r}: {error}") from None
        self.racing.append(racing)
        self.first.append(len(self.target))

    def _add_outcomes(self, outcomes: list[Outcome]) -> None:
        for each in outcomes:
            if each.probability == 0:  # its next state may lie outside the model
                continue
            law = as_law(each.duration)
            if isinstance(law, ScipyLaw):
                law = Law(Family.SCIPY, self.scipy_laws.setdefault(law, len(self.scipy_laws)))
            costs = each.cost, each.cost_rate, each.end_cost
            if any(costs):
                self.amounts.add("cost")
            if each.reward or each.reward_rate or each.end_reward:
                self.amounts.add("reward")
                costs = -each.reward, -each.reward_rate, -each.end_reward
            self.target.append(self.locate(each.next_state))
            self.numbers.extend((each.probability, *law, *costs))

    def _add_events(self, state: Hashable, events: list[Event]) -> None:
        for each in events:
            if each.cost or each.cost_rate:
                self.amounts.add("cost")
            if each.reward or each.reward_rate:
                self.amounts.add("reward")
            self.target.append(self.locate(each.next_state if each.rate else state))
            costs = each.cost - each.reward, each.cost_rate - each.reward_rate
            self.numbers.extend((each.rate, 0, 0, 0, *costs, 0))

    def rows_of(self, pairs: list[tuple[Hashable, Hashable]], row_state: Ints) -> Rows:
        for state, action in pairs:
            self.add(state, action)
        return self.rows(row_state, lambda row: "State {!r}, action {!r}".format(*pairs[row]))

    def rows(self, row_state: Ints, where: Callable[[int], str]) -> Rows:
        probability, family, a, b, *costs = np.asarray(self.numbers).reshape(-1, 7).T
        durations = Durations(family.astype(np.int8), a, b, tuple(self.scipy_laws))
        first, target = np.asarray(self.first), np.asarray(self.target)
        rows = Rows(first, target, probability.copy(), Stays(durations, *costs))
        if any(self.racing):
            rows = from_rates(rows, np.asarray(self.racing, bool), row_state, where)
        return rows.checked(where)
