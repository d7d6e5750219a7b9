"""The columns that each form of records has."""

from dataclasses import dataclass

from sojourn.model.amounts import AMOUNTS


@dataclass(frozen=True)
class Form:
    command: str
    about: str
    required: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.required, *self.optional)


LOG = Form(
    "fit",
    "an event log",
    ("state", "action"),
    ("next_state", "duration", "unit", "time", *AMOUNTS["cost"], *AMOUNTS["reward"]),
)
LIVES = Form("replacement", "a table of lives", ("age", "failed"), ("entry_age", "unit"))
MODEL = Form("solve", "a transition table", ("state", "action", "next_state"), ())
"""Not a form of records, but users may take it for a log."""
WORK_ORDERS = Form("replacement", "a list of work orders", ("unit", "time", "type"), ("cost",))
