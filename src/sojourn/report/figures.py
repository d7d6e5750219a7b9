"""The figures of each kind of saved result, by name."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from sojourn.report import curves, maps
from sojourn.report.policy_plot import policy_figure
from sojourn.report.regions import region_figure
from sojourn.report.style import Figures, literal
from sojourn.report.words import Saved
from sojourn.results.summary import action_text

_MOST_OPTION_MAPS = 32


def solution_figures(saved: Saved) -> Figures:
    about = {} if "options" in saved else saved  # options are no arrows
    policy = saved.get("policy", {})
    if any(isinstance(action, dict) for action in policy.values()):
        about, policy = {}, {state: action_text(action) for state, action in policy.items()}
    if policy and (figure := policy_figure(literal(saved["problem"]), about, policy)):
        yield "policy", figure


def subgoal_figures(saved: Saved) -> Figures:
    yield "subgoals", region_figure(f"{literal(saved['problem'])}: regions and subgoals", saved)


def run_figures(manifest: Saved, result: Saved, metrics: pd.DataFrame, policy: Saved) -> Figures:
    title = f"{manifest['agent']} on {literal(manifest['problem'])}"
    if "iteration" in metrics:
        yield "learning", curves.iteration_curve(title, metrics, result)
    elif len(metrics):
        yield "learning", curves.episode_curve(title, metrics, manifest, result)
    if result.get("candidates"):
        yield "candidates", curves.candidate_scores(f"{title}: the candidates", result)
    if policy.get("found"):
        yield from subgoal_figures(manifest | policy["found"])
    place = manifest["map"], manifest["goal"]
    if manifest["map"] and policy["kind"] == "options" and result["options"] <= _MOST_OPTION_MAPS:
        yield "options", maps.option_maps(title, *place, policy, result["option_usage"])
    elif "policy" in result and (figure := policy_figure(title, manifest, result["policy"])):
        yield "policy", figure
    if manifest["map"] and policy.get("reusable") and len(policy["reusable"]) <= _MOST_OPTION_MAPS:
        yield "reusable", maps.reusable_maps(manifest["map"], policy["reusable"])
    if result.get("options", 1) > 1:
        yield "usage", curves.option_usage(title, result)


def comparison_figures(saved: Saved) -> Figures:
    return ((name, draw()) for name, draw in comparison_drawings(saved))


def comparison_drawings(saved: Saved) -> Iterator[tuple[str, Callable[[], Figure]]]:
    for number, problem in enumerate(saved["problems"], 1):
        if entries := [entry for entry in problem["entries"] if entry["scores"]]:
            yield f"scores-{number}", partial(curves.final_scores, problem, entries)
            for k, label in enumerate(sorted({entry["curve_y"] for entry in entries} - {None})):
                yield (
                    f"learning-{number}" + f"-{k + 1}" * bool(k),
                    partial(curves.compared_curves, problem, entries, label),
                )
