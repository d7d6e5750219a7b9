"""What `options_from` takes from an earlier run."""

from os import PathLike
from pathlib import Path

from sojourn.core.formats import SUBGOALS, read_versioned
from sojourn.options.inherited import Inherited
from sojourn.options.tables import Options, as_options
from sojourn.training.run import Run

OptionsSource = str | PathLike[str] | Options
"""A run, subgoals, the folder of either, or a list of options."""


def inheritance(source: OptionsSource) -> Inherited:
    if isinstance(source, str | PathLike):
        if (saved := Path(source, SUBGOALS)).exists():
            return inheritance(Inherited.restore(read_versioned(saved)).options)
        source = Run.open(source)
    if isinstance(source, Run) and source.stored_policy.kind == "option-network":
        return Inherited(network=source.stored_policy.content)
    return Inherited([option.by_label() for option in as_options(source)])
