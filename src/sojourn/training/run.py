"""A run, as the user holds it."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from sojourn.core.budget import Budget, check_seed
from sojourn.core.errors import InputError
from sojourn.core.storage import copy_folder, locked
from sojourn.model.dynamics import Dynamics
from sojourn.model.option import Option
from sojourn.model.smdp import SMDP
from sojourn.policies.over_options import OVER_OPTIONS
from sojourn.policies.policy import Policy
from sojourn.policies.stored import NEEDS_THE_AGENT, NO_CODE, OwnCode, StoredPolicy
from sojourn.policies.table import TablePolicy
from sojourn.problems.loading import Source
from sojourn.problems.problem import Problem
from sojourn.results.manifest import Manifest
from sojourn.training.episode import trace
from sojourn.training.evaluations import read_best
from sojourn.training.folder import BEST, IN_USE, POLICY, RunFolder
from sojourn.training.problem_again import has_own_copy, problem_of

if TYPE_CHECKING:  # the agents are slow to load, and most uses of a run need none
    from sojourn.agents.agent import Agent
    from sojourn.agents.catalogue import AgentLike
    from sojourn.options.tables import Options


class Run(RunFolder):
    """A view of a run's folder, from `train`, `resume` or `Run.open`.

    Attributes:
        path: The folder.
        manifest: All that was asked for, with nothing left to defaults.
        agent: The agent, if this process trained the run or `open` was given it.
        problem: The problem, if this process trained the run.
    """

    def __init__(
        self,
        path: Path,
        manifest: Manifest,
        agent: "Agent | None" = None,
        problem: Problem | None = None,
    ) -> None:
        super().__init__(path, manifest)
        self.agent, self.problem = agent, problem

    @classmethod
    def open(
        cls,
        path: str | PathLike[str],
        agent: "AgentLike | None" = None,
        network: Callable[..., object] | str | None = None,
        options_from: "Options | None" = None,
    ) -> Self:
        """Read a run's folder. Nothing that it names is imported or executed.

        Args:
            path: The folder.
            agent: Your own agent, if the run's policy needs its code.
            network: Likewise your own network: the module, a function that makes it, or `file.py:name`.
            options_from: Likewise your own options, if they are functions and the agent a network.
        """
        run = super().open(path)
        if not (agent is None and network is None and options_from is None):
            from sojourn.training.agent_again import agent_of

            if run.manifest.own_agent and agent is None:
                raise InputError(NEEDS_THE_AGENT)
            run.agent = agent_of(run, agent, options_from)
            run.agent = (
                run.agent if network is None else run.agent.changed(network=network).loaded()
            )
        return run

    def refresh(self) -> None:
        """Forget what has been read, as when another process has since extended the run."""
        kept = {"path": self.path, "agent": self.agent, "problem": self.problem}
        manifest = RunFolder.open(self.path).manifest
        if manifest.settings != self.manifest.settings:
            kept["agent"] = self.agent and self.agent.extended(manifest.budget)
        vars(self).clear()
        vars(self).update(kept, manifest=manifest)

    @cached_property
    def policy(self) -> Policy:
        """The trained policy. Call `reset()` at the start of an episode, then `act(observation)`."""
        self._final(POLICY)
        return self._loaded(self.stored_policy, self._own_code)

    @cached_property
    def best_policy(self) -> Policy:
        """The policy that scored best in the periodic evaluations. It need not wait for the run's end."""
        if not (self.path / BEST).exists():
            raise InputError(f"{self.path} has kept no best policy. Train with eval_every.")
        return self._loaded(read_best(self.path / BEST)[1], self._own_code)

    def policy_with(self, network: Callable[..., object]) -> Policy:
        """The policy of a run that used your own network: the module, or the function that makes it."""
        self._final(POLICY)
        return self._loaded(self.stored_policy, self._own_code._replace(network=network))

    @property
    def options(self) -> list[Option]:
        """What `options_from` takes: the options to the subgoals if any were found, else the trained ones."""
        self._final(POLICY)
        stored = self.stored_policy
        if stored.kind == "table" and self.record.options == 1 and not stored.reusable:
            return TablePolicy.restore(stored.content).options
        return stored.reusable or (table.options if (table := stored.option_table) else [])

    def trace(
        self, problem: "Source | None" = None, seed: int = 0, steps: int = 1000
    ) -> pd.DataFrame:
        """Play one episode, and list its steps.

        Args:
            problem: Needed only if the run was opened from disk, and its problem is code.
            seed: Seeds the episode.
            steps: The most to play.

        Returns:
            A row for each step: `state`, `action`, `reward` or `cost`, `duration` and `terminated`. With
            options also `option`, counted from 0; `started`, whether it began at this step; and
            `ending_chance`, the chance that it ends where this step leads.
        """
        limit = Budget.of(steps, None).steps
        return trace(self._to_play(problem), self.policy, check_seed(seed), limit)

    def gif(self, problem: "Source | None" = None, seed: int = 0) -> Path:
        """Play an episode, coloured by the option in force, into `episode.gif`. Later reports show it.

        Args:
            problem: Needed only if the run was opened from disk, and its problem is code.
            seed: Seeds the episode.
        """
        from sojourn.report.run_folder import animate

        return animate(self, self._to_play(problem), self.policy, check_seed(seed))

    def to_onnx(self, path: str | PathLike[str], *, action_mask: bool | None = None) -> Path:
        """Write the network policy as an ONNX file, which runs without Sojourn or PyTorch.

        Args:
            path: The file, whose name ends in .onnx.
            action_mask: Whether it takes a mask of allowed actions. By default it does on a model.
        """
        self._final(POLICY)
        if self.stored_policy.kind == OVER_OPTIONS:
            raise InputError(
                "This policy follows your own options, which an ONNX file cannot hold."
            )
        return self.policy.to_onnx(path, action_mask=action_mask)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Copy the run into a new folder, as before extending it."""
        with locked(self.path, IN_USE):
            return copy_folder(self.path, Path(folder))

    def report(self, out: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html in the run's folder, and return its path."""
        from sojourn.report.run_folder import report_run

        return report_run(self, out)

    @property
    def _own_code(self) -> OwnCode:
        return self.agent.own_code() if self.agent else NO_CODE

    def _loaded(self, stored: StoredPolicy, own: OwnCode) -> Policy:
        policy = stored.load(own)
        policy.attach(find_model=self._model)
        return policy

    def _model(self) -> SMDP | Dynamics | None:
        return self._to_play(None).own_model

    def _to_play(self, given: "Source | None") -> Problem:
        if given is None and self.problem:
            return self.problem
        reference = self.manifest.reference or ""
        if given is None and ":" in reference and not has_own_copy(self):
            raise InputError(
                f"Playing this run would execute {reference}. To allow that, give it as --problem."
            )
        return problem_of(self, given, lists_states=False)

    def __reduce__(self) -> tuple[type[Self], tuple[Path, Manifest, "Agent | None"]]:
        """Without the problem, which may be large or hold a lambda."""
        return type(self), (self.path, self.manifest, self.agent)

    def __repr__(self) -> str:
        state = f"score {self.score}" if self.finished else "unfinished"
        return f"<Run: {self.manifest.agent} on {self.manifest.problem}, {state}, in {self.path}>"
