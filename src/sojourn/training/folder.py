"""A run's files, as they are read back. `docs/formats.md` describes them."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import ValidationError

from sojourn.core.errors import InputError
from sojourn.core.formats import RUN, read_versioned, reading
from sojourn.core.storage import read_json
from sojourn.policies.stored import StoredPolicy
from sojourn.results.manifest import Manifest
from sojourn.results.record import Json
from sojourn.results.run import Evaluation, RunResult
from sojourn.training.metrics import read_metrics

METRICS, EVALUATIONS, TRACE = "metrics.csv", "evaluations.csv", "trace.csv"
CHECKPOINT, POLICY, BEST = "checkpoint.safetensors", "policy.safetensors", "best.safetensors"
MODEL, INHERITED = "model.safetensors", "inherited.safetensors"
RESULT, GIF, TENSORBOARD = "result.json", "episode.gif", "tensorboard"
IN_USE = "is being trained by another process"


class RunFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        file = Path(path) / RUN
        if not file.is_file():
            raise InputError(f"{path} is not a run folder: it has no {RUN}.")
        try:
            return cls(Path(path), Manifest.model_validate(read_versioned(file)))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{file} is damaged: {first['loc'][0]}: {first['msg']}.") from None

    @property
    def finished(self) -> bool:
        """Whether training has ended, and the policy has been scored."""
        return (self.path / RESULT).is_file()

    def _final(self, name: str) -> Path:
        if not self.finished:
            raise InputError(
                f"{self.path} has not finished. Continue it: sojourn resume {self.path}"
            )
        return self.path / name

    @cached_property
    def result(self) -> Json:
        """What `train --json` prints."""
        return read_json(self._final(RESULT)) | {"run": str(self.path)}

    @cached_property
    def record(self) -> RunResult:
        """The same with typed attributes, as in `run.record.episode_length`."""
        with reading(self.path / RESULT):
            return RunResult.model_validate(self.result)

    @property
    def score(self) -> float | None:
        """The trained policy's worth, in the problem's own costs or rewards. None if it never ends."""
        return self.record.score

    @cached_property
    def stored_policy(self) -> StoredPolicy:
        # It is written just before the result, and the figures are drawn between the two.
        return StoredPolicy.read(self.path / POLICY)

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each episode, or for each of the actor's iterations."""
        return read_metrics(self.path / METRICS)

    @property
    def evaluations(self) -> pd.DataFrame:
        """A row for each periodic evaluation, if the run was given `eval_every`."""
        rows = read_metrics(self.path / EVALUATIONS) if self.manifest.eval_every else pd.DataFrame()
        return rows.reindex(columns=list(Evaluation.model_fields))
