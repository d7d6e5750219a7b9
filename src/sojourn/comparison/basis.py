"""What decides a trial's result besides the experiment's own words, and so whether it may be reused."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from sojourn.core.formats import read_versioned, reading, write_versioned
from sojourn.core.storage import Checkpoint, fingerprint, read_checkpoint
from sojourn.results.record import Json
from sojourn.training.folder import MODEL, RunFolder
from sojourn.usercode.sources import Digests, digest

BASIS = "trial.json"
RUN_AGAIN = " Delete that folder to have the trial run again."


@dataclass(frozen=True)
class Basis:
    settings: Json
    """With every default filled in."""
    criterion: Json
    model: str | None
    """The digest of a model that is all data, however its script came by that data."""
    versions: dict[str, str]
    sources: Digests
    """By paths from `home` for the files within it, so that a project can move."""
    certain: set[str] = field(default_factory=set)
    """The sources that a trial must have recorded."""
    home: Path = Path()
    reusable: bool = True
    """False if the trial runs code that has no file, whose changes cannot be seen."""

    def write(self, trial: Path, data: Digests) -> None:
        """With the further data that the trial read, as far as it can be checked from here."""
        more = {path_from(self.home, file): data[file] for file in data if Path(file).exists()}
        kept = {
            key: value
            for key, value in vars(self).items()
            if key not in ("certain", "home", "reusable")
        }
        write_versioned(trial / BASIS, kept | {"sources": more | self.sources})

    def holds_for(self, trial: Path) -> bool:
        with reading(trial / BASIS, RUN_AGAIN):
            run = RunFolder.open(trial)
            then = _basis_of(run)
            # Its worker may have had another Sojourn than the machine that sent it.
            versions = then.versions | {"sojourn": run.manifest.versions["sojourn"]}
            return (
                self.reusable
                and (then.settings, then.criterion, then.model)
                == (self.settings, self.criterion, self.model)
                and all(self.versions.get(name, old) == old for name, old in versions.items())
                and self.certain <= then.sources.keys()
                and all(
                    old == (self.sources.get(file) or digest(self.home / file))
                    for file, old in then.sources.items()
                )
            )


def _basis_of(run: RunFolder) -> Basis:
    if (run.path / BASIS).exists():
        return Basis(**read_versioned(run.path / BASIS))
    manifest, stored = run.manifest, run.path / MODEL  # all that 0.1.0 recorded
    model = model_digest(read_checkpoint(stored)) if stored.exists() else None
    return Basis(manifest.settings, asdict(manifest.criterion), model, manifest.versions, {})


def path_from(home: Path, file: str) -> str:
    return Path(file).relative_to(home).as_posix() if home in Path(file).parents else file


def model_digest(model: Checkpoint) -> str:
    return fingerprint(model | {"source": None})
