"""The figures of a training run."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from sojourn.report.curves import candidate_scores, episode_curve, iteration_curve
from sojourn.report.maps import option_maps
from sojourn.report.policy_plot import policy_figure
from sojourn.report.style import literal

_MOST_OPTION_MAPS = 32


class SavedRun(NamedTuple):
    manifest: dict[str, Any]
    result: dict[str, Any]
    metrics: pd.DataFrame
    policy: dict[str, Any]


def run_figures(run: SavedRun) -> Iterator[tuple[str, Figure]]:
    manifest, result, metrics, policy = run
    title = f"{manifest['agent']} on {literal(manifest['problem'])}"
    if "iteration" in metrics:
        yield "learning", iteration_curve(title, metrics, result)
    elif len(metrics):
        yield "learning", episode_curve(title, metrics, manifest, result)
    if result.get("candidates"):
        yield "candidates", candidate_scores(f"{title}: the candidates", result)
    place = manifest["map"], manifest["goal"]
    if manifest["map"] and policy["kind"] == "options" and result["options"] <= _MOST_OPTION_MAPS:
        yield "options", option_maps(title, *place, policy, result["option_usage"])
    elif "policy" in result and (figure := policy_figure(title, manifest, result["policy"])):
        yield "policy", figure
