"""What `train` was asked, and how one sitting is to go about it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple, Self

from sojourn.agents.agent import Agent
from sojourn.core.budget import Budget
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError
from sojourn.core.parallel import Workers
from sojourn.core.reading import Reading
from sojourn.core.storage import plain
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import Arguments, Subject, listed
from sojourn.problems.problem import Problem
from sojourn.results.run import RunResult
from sojourn.training.folder import RunFolder
from sojourn.training.progress import Callback
from sojourn.usercode.scripts import lasting_reference
from sojourn.usercode.sources import Sources


class Named(NamedTuple):
    """How a problem was given, so that a run can record it and load it again."""

    name: str | None
    reference: str | None
    reading: Reading
    arguments: Arguments | None
    sources: Sources

    @classmethod
    def of(
        cls,
        given: object,
        name: str | None,
        reading: Reading,
        arguments: Arguments | None,
        sources: Sources,
    ) -> Self:
        if not isinstance(given, str | PathLike):
            return cls(name, None, reading, None, sources)
        try:
            stored = json.loads(json.dumps(plain(dict(arguments or {}))))
        except TypeError:
            raise InputError(
                "A run stores its arguments, so they must be numbers, text, or lists or dicts of those. "
                "For others, pass a function that makes the problem."
            ) from None
        return cls(name or str(given), lasting_reference(given), reading, stored or None, sources)


@dataclass(frozen=True)
class Request:
    """All that decides the result."""

    subject: Subject
    named: Named
    terms: Terms
    agent: Agent
    budget: Budget
    seed: int
    eval_every: int | None

    def problem(self, episodic: bool | None = None) -> Problem:
        subject = listed(self.subject) if self.agent.lists_states else self.subject
        time_unit = self.named.reading.time_unit
        return as_problem(subject, self.seed, self.terms, time_unit, episodic=episodic)


@dataclass(frozen=True)
class Sitting:
    """None of this changes the result, unless the callback stops the run."""

    workers: Workers = None
    shows_progress: bool = False
    callback: Callback | None = None
    draw: Callable[[RunFolder, RunResult], None] | None = None
