"""CSV files in which a label stays text when a spreadsheet opens them."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sojourn.core.labels import label

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"'*[=+\-@#]")
_NUMBER = re.compile(r"-\d+(\.\d+)?(e[-+]?\d+)?")


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """Text that would start a formula or a comment gets an apostrophe, which the reader takes off."""
    texts = {
        name: column.map(_guarded) for name, column in frame.items() if column.dtype.kind == "O"
    }
    frame.assign(**texts).to_csv(path, index=False, encoding="utf-8-sig")


def _guarded(value: Any) -> str:
    text = "" if value is None else label(value)
    return f"'{text}" if _FORMULA.match(text.lstrip()) and not _NUMBER.fullmatch(text) else text
