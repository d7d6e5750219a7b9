"""What `options_from` takes from an earlier run."""

from os import PathLike
from pathlib import Path

from sojourn.core.formats import LANDMARKS, SUBGOALS, read_versioned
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
    if isinstance(source, str | PathLike):
        if all(file_of(str(source))):
            return Inherited.named(str(source))
        if (saved := Path(source, LANDMARKS)).exists():
            return Inherited(library=Library(**read_checkpoint(saved)))
        if (saved := Path(source, SUBGOALS)).exists():
            return inheritance([Option(**each) for each in read_versioned(saved)["options"]])
        source = Run.open(source)
    if isinstance(source, Subgoals) and source.library:
        return Inherited(library=source.library)
    if isinstance(source, Run) and not source.options:
        stored = source.stored_policy
        if stored.library:
            return Inherited(library=stored.library)
        if stored.kind in ("option-network", "q-network"):
            return Inherited(network=stored.content)
    return Inherited([option.by_label() for option in as_options(source)])
