"""The files of a finished run. The result comes last, as the sign that the rest are whole."""

from typing import Any

import pandas as pd

from sojourn.agents.learner import Learner
from sojourn.core.storage import plain, write_json, write_state
from sojourn.environments.model_env import ModelEnv
from sojourn.problems.problem import Problem
from sojourn.report.figures import run_figures
from sojourn.report.style import save_all
from sojourn.sheets.writer import write_csv
from sojourn.training.run import POLICY, RESULT, Run
from sojourn.training.scoring import score


def finish(
    run: Run, problem: Problem, learner: Learner, known: dict[str, Any], *, figures: bool
) -> None:
    manifest, policy, metrics = run.manifest, learner.policy(), run.metrics
    if "observation_space" in policy:
        with problem.make_env() as env:
            policy |= (
                {"layout": env.unwrapped.layout()} if isinstance(env.unwrapped, ModelEnv) else {}
            )
    write_state(run.path / POLICY, policy)
    result = {
        "agent": manifest.agent,
        "problem": manifest.problem,
        "criterion": manifest.criterion.name,
        "discount_rate": manifest.criterion.rate,
        "objective": manifest.objective,
        "time_unit": manifest.time_unit,
        "seed": manifest.seed,
        "steps": learner.steps,
        **known,
        **learner.summary(),
        **score(problem, policy, manifest.seed, learner.steps, run.network),
    }
    settled = result["score"] is not None and result.get("steady", True)
    if settled and result["optimal_score"] and not problem.grid:
        result["gap"] = abs(result["score"] / result["optimal_score"] - 1)
    if "options" in result:
        result.setdefault("candidates", [])
    if "policy" in result:
        table = pd.DataFrame(
            {"state": list(result["policy"]), "action": list(result["policy"].values())}
        )
        write_csv(table, run.path / "policy.csv")
    result = plain(result)
    if figures:
        save_all(run_figures(manifest.model_dump(), result, metrics, policy), run.path / "figures")
    write_json(run.path / RESULT, result)
