"""Periodic evaluation, and the best policy that it has met."""

from pathlib import Path

import numpy as np

from sojourn.agents.learner import Metrics
from sojourn.core.errors import InputError
from sojourn.core.storage import read_checkpoint, write_checkpoint
from sojourn.policies.policy import Policy
from sojourn.policies.stored import StoredPolicy
from sojourn.problems.problem import Problem
from sojourn.problems.score import Score
from sojourn.results.run import Evaluation
from sojourn.training.folder import BEST, EVALUATIONS, RunFolder
from sojourn.training.metrics import MetricsFile


def checked_interval(eval_every: int | None) -> int | None:
    if eval_every is not None and not (1 <= eval_every <= 1e15 and eval_every == int(eval_every)):
        raise InputError(f"eval_every is {eval_every}; it must be a whole number of steps, from 1.")
    return eval_every and int(eval_every)


class Evaluations:
    def __init__(self, run: RunFolder, problem: Problem, every: int, length: int) -> None:
        """`length` is that of the file at the last checkpoint."""
        self.manifest, self.problem, self.every = run.manifest, problem, every
        self.file, self.best_file = MetricsFile(run.path / EVALUATIONS, length), run.path / BEST
        self.last_step = int(max(run.evaluations["step"], default=-1))
        self.best = read_best(self.best_file)[0] if self.best_file.exists() else None
        # The same episodes each time, and others than those of the final score, which luck in picking
        # the best would flatter.
        self.seed = int(np.random.default_rng([run.manifest.seed, 5]).integers(2**31))

    @property
    def next_step(self) -> int:
        return (max(self.last_step, 0) // self.every + 1) * self.every

    def evaluate(self, policy: Policy, step: int) -> Evaluation:
        evaluation = evaluation_of(self.problem.score(policy, self.seed, self.every), step)
        self.file.append(as_row(evaluation))
        self.last_step = step
        outdated = self.best is None or self.best.step <= self.manifest.changes_after < step
        if outdated or (self.best and self._cost(evaluation) <= self._cost(self.best)):
            saved = StoredPolicy.of(policy).export() | {"evaluation": evaluation.model_dump()}
            write_checkpoint(self.best_file, saved)
            self.best = evaluation
        return evaluation

    def _cost(self, evaluation: Evaluation) -> float:
        rank = self.manifest.rank(evaluation.score, evaluation.episode_length)
        return rank if self.manifest.lower_is_better else -rank


def evaluation_of(score: Score, step: int) -> Evaluation:
    error = score.estimate.score_error if score.estimate else None
    return Evaluation(
        step=step, score=score.value, score_error=error, episode_length=score.episode_length
    )


def as_row(evaluation: Evaluation) -> Metrics:
    return {name: np.array([value], float) for name, value in evaluation}


def read_best(file: Path) -> tuple[Evaluation, StoredPolicy]:
    saved = read_checkpoint(file)
    return Evaluation(**saved.pop("evaluation")), StoredPolicy.restore(saved)
