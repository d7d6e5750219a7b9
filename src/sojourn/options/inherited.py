"""Options that one run takes from another, or from the user."""

from dataclasses import asdict, dataclass, field
from typing import Self

from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.model.option import Option
from sojourn.options.tables import as_options
from sojourn.policies.library import Library
from sojourn.policies.stored import NEEDS_THE_OPTIONS
from sojourn.usercode.scripts import attribute_named, lasting_reference


@dataclass(frozen=True, eq=False)
class Inherited:
    """One of: options by label or as functions; options to landmarks; a deep run's stored policy."""

    options: list[Option] = field(default_factory=list)
    network: Checkpoint | None = None
    library: Library | None = None
    moves: Checkpoint | None = None
    """With options by label: the counts that they were learnt from."""
    reference: str | None = None
    """`file.py:name`, if the `options` were given so."""

    @classmethod
    def named(cls, reference: str) -> Self:
        options = as_options(attribute_named(reference))
        return cls(list(map(Option.by_label, options)), reference=lasting_reference(reference))

    @property
    def is_code(self) -> bool:
        return any(option.is_code for option in self.options)

    @property
    def shape(self) -> dict[str, object]:
        """The settings that the `network` fixes."""
        assert self.network
        weights = self.network["weights"]
        shape = {"hidden": self.network["hidden"], "fourier": "trunk.frequencies" in weights}
        if "trunk.background" in weights:
            return shape | {"preset": "compact"}
        has_three_convolutions = "trunk.convolutions.4.weight" in weights
        return shape | {"preset": "paper"} if has_three_convolutions else shape

    def as_tables(self) -> list[Option]:
        if not self.options:
            raise InputError("These options are a network, and serve only the deep agents.")
        return self.options

    def export(self) -> Checkpoint:
        if self.is_code:
            return {"code": [option.name for option in self.options], "reference": self.reference}
        saved: Checkpoint = {"options": list(map(asdict, self.options)), "network": self.network}
        if self.moves:
            return saved | {"moves": self.moves}
        return saved | {"library": self.library.export()} if self.library else saved

    @classmethod
    def restore(cls, saved: Checkpoint) -> Self:
        """Options that are code are loaded from the file that they came from."""
        if "code" in saved:
            if not saved["reference"]:
                raise InputError(NEEDS_THE_OPTIONS)
            return cls.named(saved["reference"])
        library = Library(**saved["library"]) if "library" in saved else None
        options = [Option(**each) for each in saved.get("options", ())]
        return cls(options, saved.get("network"), library, saved.get("moves"))
