"""The files of a finished run. The result comes last, as the sign that the rest are whole."""

from warnings import warn

import numpy as np
import pandas as pd
from pydantic import ValidationError

from sojourn.core.errors import InputError
from sojourn.core.storage import plain, write_json
from sojourn.exact.by_state import with_parts
from sojourn.policies.stored import StoredPolicy
from sojourn.problems.score import Score
from sojourn.results.manifest import Manifest
from sojourn.results.record import Json
from sojourn.results.run import Evaluation, RunResult
from sojourn.sheets.writer import write_csv
from sojourn.training.evaluations import evaluation_of, read_best
from sojourn.training.folder import BEST, POLICY, RESULT
from sojourn.training.loop import Loop


def finish(loop: Loop, optimum: Score) -> None:
    run, learner, manifest = loop.run, loop.learner, loop.run.manifest
    if learner.steps > manifest.budget.steps:
        warn(
            f"{manifest.agent} took {learner.steps:,} steps, of a budget of {manifest.steps:,}.",
            stacklevel=1,
        )
    policy = loop.policy()
    StoredPolicy.of(policy).write(run.path / POLICY)
    score = loop.plan.problem.score(policy, manifest.seed, learner.steps)
    keys = _about(manifest) | _scored(score, optimum, manifest)
    keys |= {"steps": learner.steps, "seconds": loop.seconds}
    if loop.stopped_early:
        keys["stopped_early"] = True
    if manifest.eval_every:
        keys["best"] = _best_scored_afresh(loop).model_dump()
    result = _with_summary(keys, learner.summary())
    if result.policy is not None:
        table = pd.DataFrame({"state": list(result.policy), "action": list(result.policy.values())})
        if model := loop.plan.problem.model:
            acting = [model.states[i] for i in np.flatnonzero(~model.terminal).tolist()]
            table = with_parts(table, acting, manifest.state_parts, 1)
        write_csv(table, run.path / "policy.csv")
    if loop.sitting.draw:
        loop.sitting.draw(run, result)
    write_json(run.path / RESULT, result.to_dict())


def _about(manifest: Manifest) -> Json:
    criterion = {"criterion": manifest.criterion.name, "discount_rate": manifest.criterion.rate}
    kept = {"agent", "problem", "objective", "time_unit", "seed"}
    return manifest.model_dump(include=kept) | criterion


def _scored(score: Score, optimum: Score, manifest: Manifest) -> Json:
    keys: Json = {"score": score.value, "optimal_score": optimum.value}
    if manifest.episodic:
        keys["episode_length"] = score.episode_length
        keys["optimal_episode_length"] = optimum.episode_length
    if measures := score.find_measures():
        keys["measures"] = measures
    if estimate := score.estimate:
        if estimate.measure_intervals:
            keys["measure_intervals"] = estimate.measure_intervals
        keys |= {
            "measure": estimate.measure,
            "score_error": estimate.score_error,
            "interval": estimate.interval,
            "evaluation_episodes": estimate.evaluation_episodes,
            "steady": estimate.steady,
        }
        if manifest.episodic:
            keys["best_episode"] = estimate.best_episode
        if estimate.unsettled:
            keys["unsettled"] = estimate.unsettled
    settled = estimate is None or estimate.steady
    if settled and score.value is not None and optimum.value and not manifest.map:
        keys["gap"] = abs(score.value / optimum.value - 1)
    if score.actions is not None:
        keys["policy"] = score.actions
    return keys


def _best_scored_afresh(loop: Loop) -> Evaluation:
    evaluation, stored = read_best(loop.run.path / BEST)
    policy = stored.load(loop.plan.loaded.own_code())
    score = loop.plan.problem.score(policy, loop.run.manifest.seed, loop.learner.steps)
    return evaluation_of(score, evaluation.step)


def _with_summary(keys: Json, summary: Json) -> RunResult:
    if taken := summary.keys() & keys.keys():
        raise InputError(
            f"The learner's summary has {min(taken)!r}, which Sojourn fills in itself."
        )
    try:
        result = RunResult.model_validate(plain(keys | summary))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"In the learner's summary, {first['loc'][0]}: {first['msg']}.") from None
    return result.model_copy(update={"candidates": result.candidates}) if result.options else result
