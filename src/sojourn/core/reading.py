"""What a user may say about a file that the file cannot say itself."""

from collections.abc import Mapping
from dataclasses import dataclass

from sojourn.core.errors import InputError
from sojourn.core.units import known_unit


@dataclass(frozen=True)
class Reading:
    """Options for reading a table. `Reading(**dataclasses.asdict(reading))` is equal, also through JSON."""

    encoding: str | None = None
    """Needed only for a file that is neither Unicode nor Windows-1252."""
    column: dict[str, str] | None = None
    """The user's heading for each of our column names."""
    time_unit: str | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if not isinstance(self.column, Mapping | None):
            raise InputError(
                f"column is {self.column!r:.80}. Give a dict such as {{'duration': 'days_taken'}}."
            )
        column = {str(name): str(heading) for name, heading in (self.column or {}).items()}
        object.__setattr__(self, "column", column or None)
        if self.time_unit is not None:
            if not (isinstance(self.time_unit, str) and self.time_unit.strip()[:1].isalpha()):
                raise InputError(f"The time unit is {self.time_unit!r}. Give a name such as day.")
            unit = known_unit(self.time_unit) or self.time_unit.strip()
            object.__setattr__(self, "time_unit", unit)


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"There is no encoding {name!r}. Give one such as cp1251, gbk or shift_jis."
        ) from None


AS_IT_IS = Reading()
