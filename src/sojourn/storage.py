"""Files that are either whole or absent. Arrays are stored as safetensors, the rest as JSON."""

import ast
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from sojourn.errors import InputError
from sojourn.learning import State

_ARRAY = "$array"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once it has been written in full."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def new_folder(path: Path) -> Path:
    """Create a folder for results. One that already holds anything is never reused."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path} cannot be created: {error.strerror}. Choose another with --out."
        ) from None
    refuse_if_used(path)
    return path


def refuse_if_used(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(
            f"{path} already exists, and results are never overwritten. Choose another --out."
        )


def plain(value: Any) -> Any:
    """The value as strict JSON allows it: NumPy's numbers as Python's, and NaN or ∞ as None."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def from_literal(text: str, otherwise: Any) -> Any:
    """The value that has this `repr`, if it is made of Python's own numbers, text and tuples."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return otherwise


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(plain(content), indent=1) + "\n", "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None


def write_state(path: Path, state: State) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = str(len(arrays))
        arrays[name] = np.require(value, requirements="C")  # safetensors scrambles any other layout
        return {_ARRAY: name}

    # The JSON travels as a tensor, because the file's header has a size limit.
    arrays["json"] = np.frombuffer(json.dumps(state, default=set_aside).encode(), np.uint8)
    with replacing(path) as partial:
        try:
            safetensors.numpy.save_file(arrays, partial)
        except SafetensorError as error:
            raise OSError(str(error)) from None


def read_state(path: Path) -> State:
    try:
        with safe_open(path, "numpy") as file:
            return json.loads(
                file.get_tensor("json").tobytes(),
                object_hook=lambda node: file.get_tensor(node[_ARRAY]) if _ARRAY in node else node,
            )
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None
