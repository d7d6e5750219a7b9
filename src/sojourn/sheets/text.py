"""A user's file as text."""

import codecs
import logging
import warnings
from pathlib import Path

from sojourn.core.errors import InputError

# Without a handler, its warning of bytes that it could not decode would precede our refusal.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class NotUnicodeWarning(UnicodeWarning):
    """A file was taken to be Windows-1252, which its bytes cannot confirm."""


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 1e6:,.0f} MB.")


def read_text(path: Path, limit: int, encoding: str | None = None) -> str:
    return text_and_notes(path, limit, encoding)[0]


def text_and_notes(path: Path, limit: int, encoding: str | None) -> tuple[str, list[str]]:
    """A byte-order mark outranks `encoding`, so one flag serves a table and our own policy.csv."""
    from bs4 import UnicodeDammit

    check_size(path, limit)
    if not (content := path.read_bytes()).removeprefix(codecs.BOM_UTF8):
        raise InputError(f"{path} is empty.")
    expected = [encoding] if encoding else ["utf-8", "windows-1252"]
    decoded = UnicodeDammit(content, user_encodings=expected)
    used = codecs.lookup(decoded.original_encoding or "ascii").name
    allowed = [decoded.detector.sniffed_encoding] if decoded.detector.sniffed_encoding else expected
    if decoded.contains_replacement_characters or all(
        codecs.lookup(name).name != used for name in allowed
    ):
        raise InputError(
            f"{path} is not text in {' or '.join(allowed)}. "
            "Name its encoding with --encoding, or save it as UTF-8."
        )
    if (start := (decoded.unicode_markup or "")[:40]).count("\0") > len(start) / 4:
        raise InputError(
            f"{path} is not text in {used}. If it is UTF-16, give --encoding utf-16-le or "
            "utf-16-be; otherwise save it as CSV."
        )
    if encoding or used != "cp1252":
        return decoded.unicode_markup or "", []
    note = (
        f"{path} is not Unicode, so it was read as Windows-1252. "
        "If its letters look wrong, name its encoding with --encoding."
    )
    warnings.warn(note, NotUnicodeWarning, stacklevel=2)
    return decoded.unicode_markup or "", [note]
