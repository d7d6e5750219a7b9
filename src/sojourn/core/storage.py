"""Files that are either whole or absent. Arrays are stored as safetensors, the rest as JSON."""

import ast
import hashlib
import json
import math
import os
import re
import shutil
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from sojourn.core.errors import InputError
from sojourn.core.labels import parts_of

Checkpoint = dict[str, Any]
"""What can be stored: nested dicts and lists whose leaves are NumPy arrays, numbers, text or None."""

_ARRAY = "$array"
LOCK = ".lock"
_STAGE = ".sojourn-*.partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file or folder that takes the place of `path` once it has been written in full."""
    # In a folder of its own, which also catches any temporary file that a library puts beside it.
    scratch = path.with_name(f".{path.name}.partial")
    remove(scratch)
    scratch.mkdir()
    try:
        yield (partial := scratch / path.name)
        _flush(scratch)
        partial.replace(path)
    finally:
        remove(scratch)


@contextmanager
def filling(folder: Path, *, ours: bool = False) -> Iterator[Path]:
    """Where to write the files of a new result. They move into `folder` once all are written.

    It must hold nothing else, unless it is `ours` already.
    """
    make_folder(folder)
    stage = folder / _STAGE.replace("*", uuid4().hex)
    stage.mkdir()
    try:
        yield stage
        _flush(stage)
        if not ours:
            refuse_if_used(folder)
        # The JSON file is the sign that the rest are there.
        for file in sorted(stage.iterdir(), key=lambda file: file.suffix == ".json"):
            file.rename(folder / file.name)
        sweep(folder)
    finally:
        remove(stage)


def copy_folder(source: Path, target: Path) -> Path:
    """Into a new folder, without locks or what a killed write left."""
    refuse_if_used(target)
    if target.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{target} is inside {source}. Choose a folder outside it.")
    with filling(target) as stage:
        ignored = shutil.ignore_patterns(LOCK, ".*.partial")
        shutil.copytree(source, stage, ignore=ignored, dirs_exist_ok=True)
    return target


def _flush(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def sweep(folder: Path) -> None:
    """Remove what killed writes left in a folder of Sojourn's that nobody else is writing to."""
    for path in filter(is_temporary, list(folder.iterdir())):
        remove(path)


def is_temporary(path: Path) -> bool:
    """The second form is safetensors' own."""
    return bool(re.fullmatch(r"\..+\.partial|\.tmp[0-9A-Za-z]{6}", path.name))


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path} cannot be created: {error.strerror}. Choose another with --out."
        ) from None


def contents(folder: Path) -> list[Path]:
    """Less what is left of a start that failed."""
    return [
        path
        for path in folder.iterdir()
        if not (path.match(_STAGE) or (path.name == LOCK and not path.stat().st_size))
    ]


def refuse_if_used(path: Path) -> None:
    if path.exists() and (not path.is_dir() or contents(path)):
        raise InputError(
            f"{path} already exists, and results are never overwritten. Choose another --out."
        )


@contextmanager
def locked(folder: Path, refusal: str) -> Iterator[None]:
    """Keep other processes out of a folder."""
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder} {refusal}.") from None
    with lock:
        yield


def plain(value: Any) -> Any:
    """The value as strict JSON allows it: NumPy's numbers as Python's, and NaN or ∞ as None."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_literal(state: Hashable) -> str:
    return repr(tuple(state) if isinstance(state, tuple) else state)


def from_literal(text: str, otherwise: Hashable) -> Hashable:
    """The state again, if it was made of Python's own numbers, text and tuples.

    Where `otherwise` is a named tuple, so is the result.
    """
    try:
        state = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return otherwise
    return type(otherwise)(*state) if parts_of([otherwise, state]) else state


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(plain(content), indent=1) + "\n", "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None


def write_checkpoint(path: Path, state: Checkpoint) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = str(len(arrays))
        arrays[name] = np.require(value, requirements="C")  # safetensors scrambles any other layout
        if arrays[name].dtype.kind not in "biuf":
            raise TypeError(f"{value!r:.80} is not an array of numbers")
        return {_ARRAY: name}

    # The JSON travels as a tensor, because the file's header has a size limit.
    try:
        arrays["json"] = np.frombuffer(json.dumps(state, default=set_aside).encode(), np.uint8)
    except TypeError as error:
        raise InputError(
            f"What export() returned cannot be stored: {error}. Use NumPy arrays, numbers and text, "
            "in lists and in dicts whose keys are text."
        ) from None
    with replacing(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode  # safetensors' own is 0600, whatever the umask
        try:
            safetensors.numpy.save_file(arrays, partial)
        except SafetensorError as error:
            raise OSError(f"{path} cannot be written: {error}") from None
        if partial.stat().st_mode != usual_mode:
            partial.chmod(usual_mode)


def fingerprint(content: object) -> str:
    """A SHA-256 that is the same before and after storing."""

    def of_array(array: np.ndarray) -> object:
        if isinstance(array, np.generic):
            return array.item()
        return hashlib.sha256(np.asarray(array).tobytes()).hexdigest()

    return hashlib.sha256(
        json.dumps(content, sort_keys=True, default=of_array).encode()
    ).hexdigest()


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with safe_open(path, "numpy") as file:
            return json.loads(
                file.get_tensor("json").tobytes(),
                object_hook=lambda node: file.get_tensor(node[_ARRAY]) if _ARRAY in node else node,
            )
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None
