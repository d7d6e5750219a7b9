"""A policy's file. Reading one runs no code of the user's, and needs no PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self

from sojourn.core.errors import InputError
from sojourn.core.extras import require
from sojourn.core.storage import Checkpoint, read_checkpoint, write_checkpoint
from sojourn.environments.model_env import Layout
from sojourn.environments.with_options import Choices
from sojourn.model.option import Option
from sojourn.policies.library import Library
from sojourn.policies.over_options import OVER_OPTIONS, OverOptions
from sojourn.policies.policy import OWN, Policy
from sojourn.policies.table import OptionPolicy, TablePolicy
from sojourn.policies.termination import Termination
from sojourn.results.subgoals import Regions
from sojourn.spaces.description import Space

NEEDS_THE_AGENT = (
    "This policy needs your agent's code, which a run does not store. Pass it again: "
    "sojourn.Run.open(path, agent=...), or --agent file.py:name."
)
NEEDS_THE_OPTIONS = (
    "This run follows options that are your own functions, which it does not store. Pass them again, as "
    "options_from= to sojourn.Run.open or sojourn.resume. If they were given as file.py:name, "
    "--agent intra-option loads that file."
)


class OwnCode(NamedTuple):
    """What a stored policy may need from the user."""

    network: Callable[..., object] | None = None
    termination: Termination | None = None
    restore: Callable[[Checkpoint], Policy] | None = None
    options: Sequence[Option] = ()


NO_CODE = OwnCode()


@dataclass(frozen=True, eq=False)
class StoredPolicy:
    content: Checkpoint
    """With the `kind` that says which class acts on it."""
    layout: Layout | None
    reusable: list[Option]
    regions: Regions | None
    library: Library | None
    moves: Checkpoint | None

    @classmethod
    def of(cls, policy: Policy) -> Self:
        return cls(
            policy.stored(),
            policy.layout,
            list(policy.reusable),
            policy.regions,
            policy.library,
            policy.seen_moves,
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.restore(read_checkpoint(path))

    @classmethod
    def restore(cls, saved: Checkpoint) -> Self:
        content = _filled_in(saved)
        layout, reusable, found = (content.pop(key) for key in ("layout", "reusable", "found"))
        library = content.pop("library")
        return cls(
            content,
            Layout(**layout) if layout else None,
            [Option(**each) for each in reusable],
            Regions(**found) if found else None,
            Library(**library) if library else None,
            content.pop("moves"),
        )

    def export(self) -> Checkpoint:
        return self.content | {
            "layout": self.layout and self.layout._asdict(),
            "reusable": list(map(asdict, self.reusable)),
            "found": self.regions and asdict(self.regions),
            "library": self.library and self.library.export(),
            "moves": self.moves,
        }

    def write(self, path: Path) -> None:
        write_checkpoint(path, self.export())

    @property
    def kind(self) -> str:
        return self.content["kind"]

    @property
    def option_table(self) -> OptionPolicy | None:
        return OptionPolicy.restore(self.content) if self.kind == "options" else None

    def load(self, own: OwnCode = NO_CODE) -> Policy:
        policy = self._acting(own)
        policy.attach(
            layout=self.layout,
            reusable=self.reusable,
            regions=self.regions,
            library=self.library,
            seen_moves=self.moves,
        )
        return policy

    def _acting(self, own: OwnCode) -> Policy:
        if self.kind == OWN:
            if own.restore is None:
                raise InputError(NEEDS_THE_AGENT)
            return own.restore(self.content["content"])
        if self.kind == "table":
            return TablePolicy.restore(self.content)
        if self.kind == "options":
            return OptionPolicy.restore(self.content)
        require("deep", "This policy")
        from sojourn.policies.actor import ActorPolicy
        from sojourn.policies.guided import GUIDED, GuidedPolicy
        from sojourn.policies.network import OptionNetworkPolicy, QPolicy

        if self.kind == GUIDED and self.library:
            return GuidedPolicy(self.content, self.library, own.network)
        if self.kind == OVER_OPTIONS:
            if [option.name for option in own.options] != self.content["option_names"]:
                raise InputError(NEEDS_THE_OPTIONS)
            actions = Space.restore(self.content["plain_actions"])
            return OverOptions(QPolicy(self.content, own.network), Choices(own.options, actions))
        if self.kind == "q-network":
            return QPolicy(self.content, own.network)
        if self.kind == "actor-network":
            return ActorPolicy(self.content, own.network)
        if self.content["own_termination"] and own.termination is None:
            raise InputError(NEEDS_THE_AGENT)
        return OptionNetworkPolicy(self.content, own.network, own.termination)


def _filled_in(saved: Checkpoint) -> Checkpoint:
    """With the keys that earlier releases did not always write. Only their models had `states`."""
    return {
        "names": "labels" if "states" in saved else "spaces",
        "own_termination": False,
        "layout": None,
        "reusable": [],
        "found": None,
        "library": None,
        "moves": None,
    } | saved
