"""How states and actions, which may be any hashable, are spelt in files and messages."""

from collections.abc import Hashable
from typing import Any


def label(value: Hashable) -> str:
    """The text of a state or action. A tuple's parts are joined by commas: (3, 6) is `3,6`."""
    if not isinstance(value, tuple):
        return str(value)
    return ",".join(f"({label(part)})" if isinstance(part, tuple) else str(part) for part in value)


def json_action(action: Hashable, *, continuous: bool) -> Any:
    """An action in JSON: its label, or if it is a point of an interval or box, its numbers."""
    if not continuous:
        return label(action)
    return list(action) if isinstance(action, tuple) else action
