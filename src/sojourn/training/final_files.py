"""The files of a finished run. The result comes last, as the sign that the rest are whole."""

from typing import Any

import pandas as pd

from sojourn.agents.learner import Learner
from sojourn.core.storage import plain, write_json
from sojourn.policies.stored import StoredPolicy
from sojourn.problems.problem import Problem
from sojourn.problems.score import Score
from sojourn.report.figures import run_figures
from sojourn.report.style import save_all
from sojourn.sheets.writer import write_csv
from sojourn.training.run import POLICY, RESULT, Run


def finish(
    run: Run, problem: Problem, learner: Learner, best: Score, seconds: float, *, figures: bool
) -> None:
    manifest, policy, metrics = run.manifest, learner.policy(), run.metrics
    if not policy.needs_listed_states:
        policy.layout = problem.layout()
    (stored := StoredPolicy.of(policy)).write(run.path / POLICY)
    score = problem.score(policy, manifest.seed, learner.steps)
    known = {"optimal_score": best.value, "seconds": seconds}
    scored: dict[str, Any] = {"score": score.value}
    if score.estimate:
        scored |= {
            k: v
            for k, v in vars(score.estimate).items()
            if v is not None or k not in ("episode_length", "best_episode", "unsettled")
        }
    if problem.episodic:
        known["optimal_episode_length"], scored["episode_length"] = (
            best.episode_length,
            score.episode_length,
        )
    if score.actions is not None:
        scored["policy"] = score.actions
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
        **scored,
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
        save_all(
            run_figures(manifest.model_dump(), result, metrics, stored.export()),
            run.path / "figures",
        )
    write_json(run.path / RESULT, result)
