"""The one training loop: it owns the pauses for progress, evaluation, the callback and checkpoints."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import numpy as np

from sojourn.agents.learner import EPISODE_COLUMNS, Learner, Metrics
from sojourn.core.errors import InputError
from sojourn.core.progress_bar import progress_bar
from sojourn.core.randomness import undisturbed
from sojourn.core.storage import Checkpoint, fingerprint, read_checkpoint, write_checkpoint
from sojourn.policies.policy import Policy
from sojourn.policies.stored import StoredPolicy
from sojourn.results.run import Evaluation
from sojourn.training.board import Board
from sojourn.training.evaluations import Evaluations, as_row
from sojourn.training.folder import CHECKPOINT, METRICS, TENSORBOARD, RunFolder
from sojourn.training.metrics import MetricsFile
from sojourn.training.plan import Plan
from sojourn.training.progress import Progress
from sojourn.training.request import Sitting

CHECKPOINT_SECONDS = 2.0
_SAVING_SHARE = 0.02
_PAUSE_SECONDS = 0.25
_FIRST_STRIDE, _LONGEST_STRIDE = 64, 2**24


class Place(NamedTuple):
    """What a checkpoint holds beside the learner."""

    metrics_length: int = 0
    seconds: float = 0.0
    evaluations_length: int = 0
    fingerprint: str | None = None
    """Of a user's own learner, to tell whether restoring has brought it back whole."""


class Loop:
    def __init__(self, run: RunFolder, plan: Plan, learner: Learner, sitting: Sitting) -> None:
        """Brings the learner back to the run's last checkpoint, if there is one."""
        self.run, self.plan, self.learner, self.sitting = run, plan, learner, sitting
        self.place, self.stopped_early = Place(), False
        if (run.path / CHECKPOINT).exists():
            self._restore(read_checkpoint(run.path / CHECKPOINT))
        self.seconds = self.place.seconds
        plan.problem.reach(max(learner.steps - 1, 0))

    def _restore(self, saved: Checkpoint) -> None:
        self.learner.restore(saved.pop("learner"))
        self.place = Place(**saved)
        if self.place.fingerprint and self.place.fingerprint != self._fingerprint():
            raise InputError(
                f"After restore(), {type(self.learner).__name__} has another policy or step count than "
                "it had. Its export() and restore() must cover all that it has learnt, and call "
                "super() if it is a StepLearner or TableLearner. Dict keys come back as text."
            )

    @undisturbed()
    def policy(self) -> Policy:
        policy = self.learner.peek()
        if not isinstance(policy, Policy):
            raise InputError(
                f"{type(self.learner).__name__}.policy gave {policy!r:.80}. It must return an "
                "instance of a subclass of sojourn.Policy."
            )
        if not policy.needs_listed_states:
            policy.attach(layout=self.plan.problem.layout)
        policy.attach(find_model=lambda: self.plan.problem.own_model)
        return policy

    @undisturbed()
    def _fingerprint(self) -> str:
        stored = StoredPolicy.of(self.policy())
        stored.load(self.plan.loaded.own_code())  # so that a missing restore_policy shows at once
        return fingerprint({"steps": self.learner.steps, "policy": stored.content})

    def learn(self) -> None:
        """To the end of the budget, or until the callback stops it."""
        run, learner, every = self.run, self.learner, self.run.manifest.eval_every
        self.metrics = MetricsFile(run.path / METRICS, self.place.metrics_length)
        self.evaluations = None
        if every:
            problem, length = self.plan.problem, self.place.evaluations_length
            self.evaluations = Evaluations(run, problem, every, length)
        # The first checkpoint of a user's agent comes early, to show any mistake in its export().
        due = time.monotonic() + (0 if self.plan.agent.is_own else CHECKPOINT_SECONDS)
        stride = _FIRST_STRIDE
        with ExitStack() as stack:
            bar = stack.enter_context(progress_bar(self.sitting.shows_progress, "steps"))
            interrupted = stack.enter_context(_polite_interrupts())
            logs = run.path / TENSORBOARD
            self.board = stack.enter_context(closing(Board(logs))) if logs.is_dir() else None
            title = f"{run.manifest.agent} on {run.manifest.problem}"
            task = bar.add_task(title, total=1, count=learner.steps)
            bar.update(task, completed=learner.progress)
            if learner.pauses_seldom and not learner.steps:
                self._evaluate()
            while learner.progress < 1 and not self.stopped_early:
                stride = self._stretch(stride)
                bar.update(task, completed=learner.progress, count=learner.steps)
                now, stopping = time.monotonic(), interrupted.is_set()
                if now >= due or stopping or self.stopped_early or learner.progress >= 1:
                    self._checkpoint()
                    cost = time.monotonic() - now
                    due = time.monotonic() + max(CHECKPOINT_SECONDS, cost / _SAVING_SHARE)
                if stopping:
                    raise KeyboardInterrupt

    def _stretch(self, stride: int) -> int:
        """Learn for about `stride` steps. Returns the stride that would pause a few times a second."""
        learner, evaluations, problem = self.learner, self.evaluations, self.plan.problem
        problem.reach(learner.steps)
        steps = stride
        if evaluations:
            steps = min(steps, max(evaluations.next_step - learner.steps, 1))
        if learner.steps < (change := problem.changes_after or 0):
            steps = min(steps, change - learner.steps)
        began = time.monotonic()
        rows = learner.advance(steps)
        problem.reach(learner.steps - 1)  # it is scored on the goal of its last step
        self._log(rows)
        taken = time.monotonic() - began
        self.seconds += taken

        due = evaluations and (learner.steps >= evaluations.next_step or learner.progress >= 1)
        evaluation = self._evaluate() if due else None
        if self.sitting.callback:
            progress = Progress(learner, rows, self.seconds, evaluation, self.run.path, self.policy)
            self.sitting.callback(progress)
            self.stopped_early = progress.stopping and learner.progress < 1
            if self.stopped_early:
                self._evaluate()
        return min(2 * stride, _LONGEST_STRIDE) if taken < _PAUSE_SECONDS else max(stride // 2, 1)

    def _log(self, rows: Metrics) -> None:
        missing = [name for name in EPISODE_COLUMNS if rows and np.ndim(rows.get(name, 0)) != 1]
        if missing and not self.run.manifest.counts_iterations:
            raise InputError(
                f"The rows from {type(self.learner).__name__}.advance lack {', '.join(missing)}. "
                f"They need {', '.join(EPISODE_COLUMNS)}, each as a list with an entry for each episode."
            )
        self.metrics.append(rows)
        if self.board:
            self.board.add(rows, points=10)

    @undisturbed()
    def _evaluate(self) -> Evaluation | None:
        if self.evaluations is None or self.evaluations.last_step == self.learner.steps:
            return None
        evaluation = self.evaluations.evaluate(self.policy(), self.learner.steps)
        if self.board:
            self.board.add_evaluations(as_row(evaluation))
        return evaluation

    def _checkpoint(self) -> None:
        place = Place(
            self.metrics.sync(),
            self.seconds,
            self.evaluations.file.sync() if self.evaluations else 0,
            self._fingerprint() if self.plan.agent.is_own else None,
        )
        saved = place._asdict() | {"learner": self.learner.export()}
        write_checkpoint(self.run.path / CHECKPOINT, saved)


@contextmanager
def _polite_interrupts() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that the learner stops between steps. A second stops now."""
    interrupted = threading.Event()

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    on_main = threading.current_thread() is threading.main_thread()
    previous = {
        each: signal.signal(each, note) for each in (signal.SIGINT, signal.SIGTERM) if on_main
    }
    try:
        yield interrupted
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
