"""`solve --vary`: the same question for several values of one argument of the model's function."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self, TypeGuard

import numpy as np

from sojourn.api.origin import name_of
from sojourn.api.question import Question
from sojourn.core.errors import InputError, SojournError, did_you_mean
from sojourn.core.labels import label, literal
from sojourn.core.reading import Reading
from sojourn.core.storage import plain
from sojourn.exact.answer import Answer
from sojourn.exact.solution import Solution
from sojourn.limits.solution import LimitedSolution, LotterySolution
from sojourn.model.smdp import SMDP
from sojourn.problems.loading import Arguments, Source, as_subject, function_of, listed
from sojourn.results.what_if import Change, Point, Switch, WhatIf

MAX_VALUES = 200
_SMALL_MODEL = 5000
"""Up to so many outcomes, a model is quick enough to build again and again, to close in on a switch."""
_MOST_SWITCHES, _MOST_CHANGES = 12, 20
_NARROW = 1e-6


class _Case(NamedTuple):
    value: object
    best: Answer


@dataclass(frozen=True)
class Variation:
    source: Source
    reading: Reading
    arguments: Arguments
    """Today's."""
    name: str
    values: list[object]
    is_whole: bool
    """Whether the function declares that it takes only whole numbers."""

    @classmethod
    def of(
        cls,
        vary: str | Mapping[str, Iterable[object]],
        source: Source,
        reading: Reading,
        arguments: Arguments | None,
    ) -> Self:
        name, values = _parsed(vary)
        if (function := function_of(source)) is None:
            raise InputError(
                f"{name_of(source, 'This model')} has no arguments to vary. Give a function that "
                f"takes {name} and makes the model, as file.py:name."
            )
        parameters = inspect.signature(function).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        if (parameter := parameters.get(name)) is None and not takes_any:
            raise InputError(
                f"{name_of(source, 'The function')} has no argument {name!r}."
                f"{did_you_mean(name, parameters)} It has: {', '.join(parameters) or 'none'}."
            )
        has_default = parameter is not None and parameter.default is not parameter.empty
        today = {name: parameter.default if parameter and has_default else values[0]}
        is_whole = parameter is not None and parameter.annotation in (int, "int")
        arguments = today | dict(arguments or {})
        values = _with_today(name, values, arguments[name], is_whole=is_whole)
        return cls(source, reading, arguments, name, values, is_whole)

    def explored(self, question: Question, kept: Answer) -> WhatIf:
        """`kept` is today's policy."""
        actions = {label(state): action for state, action in kept.actions_by_state().items()}
        points, switches = list[Point](), list[Switch]()
        before: _Case | None = None
        for value in self.values:
            model = self._model(value)
            try:
                case = _Case(value, question.best(model))
            except SojournError as error:
                points.append(Point(value=_in_json(value), problem=str(error)))
                continue
            worth = (
                None if isinstance(kept, LotterySolution) else self._kept(question, model, actions)
            )
            points.append(_point(case, worth, len(_changes(kept, case.best))))
            found = (
                list(self._switches(question, before, case)) if before and not model.boxes else []
            )
            switches += found
            # A policy that is only tied here has yet to be seen to switch.
            is_tied = before and not found and [*before.best.model.states] == [*model.states]
            before = _Case(value, before.best) if before and is_tied else case
        return WhatIf(self.name, _in_json(self.arguments[self.name]), points, switches)

    def _model(self, value: object) -> SMDP:
        made = listed(as_subject(self.source, self.reading, {**self.arguments, self.name: value}))
        if not isinstance(made, SMDP):
            raise InputError(f"With {self.name}={value!r}, the function does not give a model.")
        return made

    def _kept(self, question: Question, model: SMDP, actions: dict[str, object]) -> Answer | None:
        """None if the policy lacks an action that this model allows, for some state."""
        known = {
            state: actions[name] for state in model.states if (name := label(state)) in actions
        }
        try:
            return question.worth(known, model, self.reading)
        except SojournError:
            return None

    def _switches(self, question: Question, low: _Case, high: _Case) -> Iterator[Switch]:
        for _ in range(_MOST_SWITCHES):
            if not _changes(low.best, high.best):
                return
            before, after = self._closed_in(question, low, high)
            yield _switch(before, after)
            low = after
        if _changes(low.best, high.best):
            yield _switch(low, high)

    def _closed_in(self, question: Question, low: _Case, high: _Case) -> tuple[_Case, _Case]:
        """Bisects to the first value at which the policy of `low` is no longer the best."""
        first, model = low.best, low.best.model
        same_states = set(model.states) == set(high.best.model.states)
        if type(first) is not Solution or not same_states or len(model.rows.target) > _SMALL_MODEL:
            return low, high
        while (value := self._between(low.value, high.value)) is not None:
            try:
                middle = _Case(value, question.best(self._model(value)))
            except (SojournError, TypeError, ValueError):  # it takes no such value
                break
            low, high = (low, middle) if _changes(first, middle.best) else (middle, high)
        return _Case(low.value, first), high

    def _between(self, low: object, high: object) -> float | None:
        if not (_is_number(low) and _is_number(high)):
            return None
        ends = np.array([low, high], float)
        if self.is_whole:
            return int(ends.sum() // 2) if np.ptp(ends) > 1 else None
        finest = _NARROW * max(
            np.abs(ends).max(), _NARROW * max(map(abs, filter(_is_number, self.values)))
        )
        return float(ends.mean()) if np.ptp(ends) > finest else None


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < np.inf


def _parsed(vary: str | Mapping[str, Iterable[object]]) -> tuple[str, list[object]]:
    given = vary
    if isinstance(vary, str):
        name, _, text = vary.partition("=")
        whole = literal(f"[{text}]")
        pieces = [literal(each.strip()) for each in text.split(",") if each.strip()]
        vary = {name.strip().replace("-", "_"): whole if isinstance(whole, list) else pieces}
    name, each = (
        next(iter(vary.items())) if isinstance(vary, Mapping) and len(vary) == 1 else ("", ())
    )
    is_list = isinstance(each, Iterable) and not isinstance(each, str)
    values = list(islice(each, MAX_VALUES + 1)) if is_list else []
    if not (name and 0 < len(values) <= MAX_VALUES):
        raise InputError(
            f"vary is {given!r:.200}. Give one name and up to {MAX_VALUES} values, as in failure_cost=1,2,4."
        )
    return name, [value.item() if isinstance(value, np.generic) else value for value in values]


def _with_today(name: str, values: list[object], today: object, *, is_whole: bool) -> list[object]:
    """Numbers are put in order."""
    for value in values:
        is_a_slip = isinstance(value, str) and _is_number(today) and any(map(str.isdigit, value))
        if is_a_slip or (is_whole and _is_number(value) and value % 1):
            kind = "whole numbers" if is_whole else "numbers"
            raise InputError(f"{name} cannot be {value!r}. Give {kind}, with commas between them.")
    numbers = list(filter(_is_number, [*values, today]))
    if len(numbers) > len(values):
        return [*sorted({int(each) if is_whole else each for each in numbers})]
    return values if _in_json(today) in map(_in_json, values) else [today, *values]


def _changes(before: Answer, after: Answer) -> list[Change]:
    """In the states of both, at time 0. An action that is still tied for the best has not changed."""
    old = {label(state): action for state, action in before.policy.items() if action is not None}
    changed = [
        (state, old[name], action)
        for state, action in after.policy.items()
        if action is not None and old.get(name := label(state), action) != action
    ]
    if changed and type(after) is Solution and not after.model.boxes:
        model, regrets = after.model, after.row_regrets()
        tie = 1e-11 * np.abs(after.values[np.isfinite(after.values)]).max()
        tied = {
            (model.states[model.row_state[row]], model.action_of(row))
            for row in np.flatnonzero(regrets <= tie).tolist()
        }
        changed = [each for each in changed if each[:2] not in tied]
    return [Change(label(state), label(was), label(now)) for state, was, now in changed]


def _point(case: _Case, kept: Answer | None, changes: int) -> Point:
    best = case.best
    breaks = best.broken_by(kept) if kept and isinstance(best, LimitedSolution) else []
    return Point(
        value=_in_json(case.value),
        score=plain(best.score),
        measures=plain(best.measures),
        changes=changes,
        kept_score=plain(kept.score) if kept else None,
        loss=plain(kept.loss_against(best)) if kept and not breaks else None,
        breaks=breaks or None,
    )


def _switch(before: _Case, after: _Case) -> Switch:
    changes = _changes(before.best, after.best)
    ends = _in_json(before.value), _in_json(after.value)
    return Switch(ends, len(changes), changes[:_MOST_CHANGES])


def _in_json(value: object) -> float | str:
    return value if _is_number(value) else str(value)
