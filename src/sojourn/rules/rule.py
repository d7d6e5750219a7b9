"""From the best policy to the same answer with a rule beside it."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.exact.solution import Solution
from sojourn.exact.solver import solve_posed
from sojourn.model.actions import Box
from sojourn.model.smdp import SMDP
from sojourn.rules.search import MOST_LEAVES, Search
from sojourn.rules.tree import Leaf, Tree, conditions

USUAL_LOSS = 0.01
_POINTS_OFFERED = 24
_MOST_STATES_NAMED = 4


def share_to_lose(given: float | str | None) -> float:
    if given is None:
        return USUAL_LOSS
    text = str(given).strip().replace(",", ".")
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share < 1:
        raise InputError(f"The rule's loss is {given!r}. Give a share below 1, such as 0.02 or 2%.")
    return share


def with_rule(best: Solution, share: float) -> Solution:
    """`share` is how much of the best score the rule may lose."""
    goal, counts = share * abs(best.score), np.diff(best.model.first_row)
    choosing = np.flatnonzero(counts > 1)
    if not len(choosing):
        return replace(best, rule=["take each state's only action"], by_rule=best)
    finite = _with_round_actions(best, goal / 4) if best.model.boxes else best
    search = Search(finite, choosing, goal - max(finite.loss_against(best), 0))
    found, notes = search.smallest(), list(best.notes)
    if not np.isfinite(found.loss):
        notes.append(
            f"No rule of up to {MOST_LEAVES} sentences was found that gives every state an action which "
            "it allows, at a finite cost. Give like actions the same name in all states."
        )
        return replace(best, notes=tuple(notes))
    by_rule = search.chain(found.tree)
    if by_rule.loss_against(best) > goal:
        notes.append(
            f"No rule of up to {MOST_LEAVES} sentences was found that loses at most "
            f"{100 * share:.3g}%. The one shown is the best found."
        )
    if len(search.choosing) < (~best.model.terminal).sum():
        notes.append(
            "The rule is for the states that have a choice. The others take their one action."
        )
    return replace(best, rule=_sentences(found.tree, search), by_rule=by_rule, notes=tuple(notes))


def _sentences(tree: Tree, search: Search) -> list[str]:
    model = search.model
    names = [label(model.actions[code]) for code in search.actions]
    if isinstance(tree, Leaf):
        return [_whenever_there_is_a_choice(names[tree.action], model, search.choosing)]
    return [f"{names[action]} when {where}" for action, where in conditions(tree, search.parts)]


def _whenever_there_is_a_choice(action: str, model: SMDP, choosing: Ints) -> str:
    forced = model.row_action[~np.isin(model.row_state, choosing)]
    if {label(model.actions[code]) for code in np.unique(forced).tolist()} <= {action}:
        return f"always {action}"
    if len(choosing) > _MOST_STATES_NAMED:
        return f"{action} wherever there is a choice"
    return (
        f"{action} when state is {' or '.join(label(model.states[i]) for i in choosing.tolist())}"
    )


def _with_round_actions(best: Solution, most_loss: float) -> Solution:
    """The best policy among actions with as few digits as lose no more than that."""
    for digits in (3, 5, 8):
        finite = solve_posed(best.model.offering(_round_actions(best, digits)), best.criterion)
        if finite.loss_against(best) <= most_loss:
            break
    return finite


def _round_actions(best: Solution, digits: int) -> dict[int, list[Hashable]]:
    """For each box, round numbers near the best actions of the states that are visited most."""
    boxes = best.model.boxes
    chosen = {i: np.ravel(action) for i, action in enumerate(best.policy.tolist()) if i in boxes}
    order = sorted(boxes, key=lambda i: chosen[i].tolist())
    weights = np.cumsum(best.visits[order] / (best.visits[order].sum() or 1) + 0.2 / len(order))
    places = np.searchsorted(weights, np.linspace(0, weights[-1], _POINTS_OFFERED))
    points = [
        _rounded(chosen[order[place]], boxes[order[place]], digits) for place in np.unique(places)
    ]
    return {
        i: list(
            dict.fromkeys(
                [*(each for each in points if each in box), _rounded(chosen[i], box, digits)]
            )
        )
        for i, box in boxes.items()
    }


def _rounded(point: np.ndarray, box: Box, digits: int) -> Hashable:
    return box.action([float(f"{each:.{digits}g}") for each in point])
