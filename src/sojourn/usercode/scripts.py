"""Names of the form `file.py:name`, and the scripts behind them."""

import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle

from sojourn.core.errors import InputError, SojournError, did_you_mean
from sojourn.usercode.imports import is_own

TABLES = (".csv", ".tsv", ".xlsx", ".xlsm")


def file_of(name: str) -> tuple[Path | None, str]:
    """The file that a name means, if it means one, and for `file.py:name` the name within it."""
    script, _, attribute = name.rpartition(":")
    if script.endswith(".py"):
        return Path(script), attribute
    return Path(name) if Path(name).suffix.lower() in (*TABLES, ".txt", ".py") else None, ""


def lasting_reference(problem: str | PathLike[str]) -> str:
    """The name, made to mean the same from any folder."""
    script, attribute = file_of(str(problem))
    return f"{script.resolve()}:{attribute}" if script and attribute else str(problem)


def attribute_named(reference: str) -> Any:
    """What `file.py:name` names."""
    script, attribute = file_of(reference)
    if not (script and attribute):
        raise InputError(f"{reference!r} must have the form file.py:name.")
    with blaming(script.resolve()):
        return attribute_of(script.resolve(), attribute)


def attribute_of(path: Path, attribute: str) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    names = _run_script(path, path.stat().st_mtime_ns)
    if attribute not in names:
        raise InputError(f"{path} defines no {attribute!r}.{did_you_mean(attribute, names)}")
    return names[attribute]


@contextmanager
def blaming(script: Path) -> Iterator[None]:
    """Turn a failure of the user's script into a message that names its line."""
    try:
        yield
    except SojournError:
        raise
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(script)]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{script}{line}: {type(error).__name__}: {error}") from error


def forget_scripts() -> None:
    _run_script.cache_clear()


@cache
def _run_script(path: Path, version: int) -> dict[str, Any]:
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    name = ".".join(
        [*(folder.name for folder in reversed(packages)), f"_sojourn_script_{path.stem}"]
    )
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # so that it can import its neighbours
    if packages:
        sys.path.append(str(packages[-1].parent))  # and the rest of its package
        _refuse_namesake(packages[-1])
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it by name
    return vars(module)


def _refuse_namesake(package: Path) -> None:
    """Python has one package of each name, so a second folder's would silently be the first's."""
    found = importlib.util.find_spec(package.name) if package.name.isidentifier() else None
    origin = Path(found.origin).resolve().parent if found and found.origin else package
    if origin != package and is_own(origin / "__init__.py"):
        raise InputError(f"{package} has the same name as {origin}, which comes first. Rename one.")
