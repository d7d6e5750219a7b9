"""A user's file as text."""

from pathlib import Path

import charset_normalizer

from sojourn.errors import InputError


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 1e6:,.0f} MB.")


def read_text(path: Path, limit: int, encoding: str | None = None) -> str:
    check_size(path, limit)
    if encoding:
        return path.read_text(encoding)
    match = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(match)
