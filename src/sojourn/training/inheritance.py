"""What `options_from` takes from an earlier run."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from sojourn.core.errors import InputError
from sojourn.core.formats import SUBGOALS, read_versioned
from sojourn.core.storage import Checkpoint
from sojourn.model.option import Option
from sojourn.options.tables import as_options
from sojourn.training.run import Run


def inheritance(source: Any) -> Checkpoint:
    """From a run, subgoals, the folder of either, or a list: `options` by label, or a network's weights."""
    if isinstance(source, str | PathLike):
        saved = Path(source, SUBGOALS)
        source = (
            [Option(**o) for o in read_versioned(saved)["options"]]
            if saved.exists()
            else Run.open(source)
        )
    if isinstance(source, Run) and source.stored_policy.kind == "option-network":
        return {"network": source.stored_policy.content}
    return {"options": [asdict(option.by_label()) for option in as_options(source)]}


def options_of(inherited: Checkpoint) -> list[Option]:
    if "options" not in inherited:
        raise InputError("These options are a network, and serve only the deep option-critic.")
    return [Option(**each) for each in inherited["options"]]
