"""Options that one run takes from another."""

from dataclasses import asdict, dataclass, field
from typing import Self

from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.model.option import Option


@dataclass(frozen=True, eq=False)
class Inherited:
    """Options by label, or else the stored policy of a deep Option-Critic."""

    options: list[Option] = field(default_factory=list)
    network: Checkpoint | None = None

    @property
    def count(self) -> int:
        return self.network["options"] if self.network else len(self.options)

    def as_tables(self) -> list[Option]:
        if self.network:
            raise InputError("These options are a network, and serve only the deep option-critic.")
        return self.options

    def export(self) -> Checkpoint:
        return {"options": list(map(asdict, self.options)), "network": self.network}

    @classmethod
    def restore(cls, saved: Checkpoint) -> Self:
        return cls([Option(**each) for each in saved.get("options", ())], saved.get("network"))
