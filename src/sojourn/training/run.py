"""A run folder, as it is read back. `docs/formats.md` describes its files."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ValidationError

from sojourn.core.budget import Budget
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError
from sojourn.core.formats import RUN, read_versioned
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.core.storage import read_json
from sojourn.policies.stored import OwnCode, StoredPolicy

if TYPE_CHECKING:
    import pandas as pd

    from sojourn.model.option import Option

METRICS = "metrics.csv"
CHECKPOINT = "checkpoint.safetensors"
INHERITED = "inherited.safetensors"
GIF = "episode.gif"
MODEL = "model.safetensors"
POLICY = "policy.safetensors"
RESULT = "result.json"


class Manifest(BaseModel):
    """All that was asked for, with nothing left to defaults."""

    problem: str
    reference: str | None
    """What `load` turns into the problem, if a name was given."""
    map: list[str] | None
    goal: tuple[int, int] | None
    terminal: list[str]
    criterion: Criterion
    episodic: bool
    objective: Literal["cost", "reward"]
    agent: str
    settings: dict[str, Any]
    seed: int
    steps: int | None
    episodes: int | None
    versions: dict[str, str]
    average_by_default: bool = False
    """Nobody asked for the average, so it holds only while the problem is not seen to end."""
    reading: Reading = AS_IT_IS
    time_unit: str | None = None
    sources: dict[str, dict[str, str]] | None = None
    """For the `problem` and the `network`, the SHA-256 of each of the user's files behind it."""

    @property
    def budget(self) -> Budget:
        return Budget.of(self.steps, self.episodes)


@dataclass(frozen=True)
class Run:
    path: Path
    manifest: Manifest
    network: Any = None
    """The user's own network, known only in the process that trained it."""

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        """Read a run folder. Nothing in it is imported or executed."""
        file = Path(path) / RUN
        if not file.is_file():
            raise InputError(f"{path} is not a run folder: it has no {RUN}.")
        content = read_versioned(file)
        try:
            return cls(Path(path), Manifest.model_validate(content))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{file} is damaged: {first['loc'][0]}: {first['msg']}.") from None

    @property
    def finished(self) -> bool:
        return (self.path / RESULT).is_file()

    def _final(self, name: str) -> Path:
        if not self.finished:
            raise InputError(
                f"{self.path} has not finished. Continue it: sojourn resume {self.path}"
            )
        return self.path / name

    @cached_property
    def result(self) -> dict[str, Any]:
        """What `train --json` prints."""
        return read_json(self._final(RESULT)) | {"run": str(self.path)}

    @property
    def score(self) -> float | None:
        return self.result["score"]

    @cached_property
    def policy(self) -> Any:
        """Call `reset()` at the start of an episode and `act(observation)` at each step."""
        return self.policy_with(self.network)

    def policy_with(self, network: Any) -> Any:
        """The policy of a run that used your own network: the module, or the function that makes it."""
        return self.stored_policy.load(OwnCode(network))

    @cached_property
    def stored_policy(self) -> StoredPolicy:
        return StoredPolicy.read(self._final(POLICY))

    @property
    def options(self) -> "list[Option]":
        """What `options_from` takes: the options to the subgoals if any were found, else the trained ones."""
        table = self.stored_policy.option_table
        return self.stored_policy.reusable or (table.options if table else [])

    @property
    def metrics(self) -> "pd.DataFrame":
        """A row for each episode, or for each of the actor's iterations."""
        from sojourn.training.metrics import read_metrics

        return read_metrics(self.path / METRICS)

    def report(self, out: str | PathLike[str] | None = None) -> Path:
        """Write the run's HTML page, and return its path."""
        from sojourn.report.folders import write_report

        return write_report(self.path, out)

    def gif(self, problem: Any = None, seed: int = 0) -> Path:
        """Play an episode, coloured by the option in force, into `episode.gif`. Later reports show it."""
        from sojourn.training.episode import film

        return film(self, problem, seed)

    def __repr__(self) -> str:
        state = f"score {self.score}" if self.finished else "unfinished"
        return f"<Run: {self.manifest.agent} on {self.manifest.problem}, {state}, in {self.path}>"
