"""What `options_from` takes from an earlier run."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from sojourn.envs.option import Option
from sojourn.errors import InputError
from sojourn.labels import label
from sojourn.learning import State
from sojourn.runs.formats import SUBGOALS, read_versioned
from sojourn.runs.run import Run


def inheritance(source: Any) -> State:
    """From a run, subgoals, the folder of either, or a list: `options` by label, or a network's weights."""
    if isinstance(source, str | PathLike):
        saved = Path(source, SUBGOALS)
        source = (
            [Option(**o) for o in read_versioned(saved)["options"]]
            if saved.exists()
            else Run.open(source)
        )
    if isinstance(source, Run) and source.stored_policy["kind"] == "option-network":
        return {"network": source.stored_policy}
    options = getattr(source, "options", source)
    if not (
        isinstance(options, Sequence) and options and all(isinstance(o, Option) for o in options)
    ):
        raise InputError(
            "There are no options to take. Give a run of option-critic or oc-sqo, subgoals that "
            "were found, or a list of sojourn.Option."
        )
    return {"options": [asdict(_by_label(option)) for option in options]}


def _by_label(option: Option) -> Option:
    return Option(
        option.name,
        {label(state): label(action) for state, action in option.policy.items()},
        {label(state): float(chance) for state, chance in option.termination.items()},
    )


def options_of(inherited: State) -> list[Option]:
    if "options" not in inherited:
        raise InputError("These options are a network, and serve only the deep option-critic.")
    return [Option(**each) for each in inherited["options"]]
