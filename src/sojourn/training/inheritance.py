"""What `options_from` takes from an earlier run."""

from os import PathLike
from pathlib import Path

from sojourn.core.formats import LANDMARKS, MOVES, SUBGOALS, read_versioned
from sojourn.core.storage import read_checkpoint
from sojourn.model.option import Option
from sojourn.options.inherited import Inherited
from sojourn.options.subgoals import Subgoals
from sojourn.options.tables import Options, as_options
from sojourn.policies.library import Library
from sojourn.training.run import Run
from sojourn.usercode.scripts import file_of

OptionsSource = str | PathLike[str] | Options
"""A run, subgoals, the folder of either, a list of options, or `file.py:name` of such a list."""


def inheritance(source: OptionsSource) -> Inherited:
    moves = None
    if isinstance(source, str | PathLike):
        if all(file_of(str(source))):
            return Inherited.named(str(source))
        if Path(source, SUBGOALS).exists():
            return _of_saved_subgoals(Path(source))
        source = Run.open(source)
    if isinstance(source, Subgoals):
        if source.library:
            return Inherited(library=source.library)
        moves = source.moves
    if isinstance(source, Run):
        has_tables, stored = bool(source.options), source.stored_policy
        if stored.library:
            return Inherited(library=stored.library)
        if not has_tables and stored.kind in ("option-network", "q-network"):
            return Inherited(network=stored.content)
        moves = stored.moves
    return Inherited([option.by_label() for option in as_options(source)], moves=moves)


def _of_saved_subgoals(folder: Path) -> Inherited:
    if (folder / LANDMARKS).exists():
        return Inherited(library=Library(**read_checkpoint(folder / LANDMARKS)))
    options = as_options([Option(**each) for each in read_versioned(folder / SUBGOALS)["options"]])
    return Inherited(
        list(options), moves=read_checkpoint(folder / MOVES) if (folder / MOVES).exists() else None
    )
