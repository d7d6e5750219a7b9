"""The user's own modules that some code imports, found without running any of it."""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

_NOT_OWN = {Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1]}


class Imports(NamedTuple):
    files: set[Path]
    names: set[str]
    """The top-level modules that those files import, the user's or not."""


def imports_of(scripts: Iterable[Path], modules: Collection[str]) -> Imports:
    """These scripts and modules, and all that they import in turn, also inside functions."""
    found = Imports(set(), {name.partition(".")[0] for name in modules})
    waiting = [*scripts, *(file for name in modules for file in _own_files(name))]
    while waiting:
        if (file := waiting.pop().resolve()) in found.files or not file.is_file():
            continue
        found.files.add(file)
        for level, name in _import_statements(file):
            if level:
                waiting += _candidate_files(file.parents[level - 1 : level], name.split("."))
            else:
                found.names.add(name.partition(".")[0])
                waiting += _own_files(name)
    return found


@cache
def is_own(file: Path) -> bool:
    """Whether a file is the user's: not part of Python, of Sojourn or of an installed package."""
    return not (
        {"site-packages", "dist-packages"} & set(file.parts) or _NOT_OWN & set(file.parents)
    )


def _import_statements(file: Path) -> Iterator[tuple[int, str]]:
    """Each import's leading dots and dotted name."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # a binary module, or a mistake that importing will report
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = f"{node.module}." if node.module else ""
            yield from ((node.level, package + each.name) for each in node.names)


def _own_files(name: str) -> list[Path]:
    top, *rest = name.split(".")
    if top == "__main__" or top in sys.stdlib_module_names:
        return []
    try:
        spec = importlib.util.find_spec(top)  # given a dotted name, it would import the package
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    files = [Path(spec.origin)] if spec.origin and spec.has_location else []
    files += _candidate_files(map(Path, spec.submodule_search_locations or ()), rest)
    return [file for file in files if is_own(file.resolve())]


def _candidate_files(packages: Iterable[Path], parts: list[str]) -> Iterator[Path]:
    """The files that a dotted name within these packages may stand for."""
    for package in packages:
        yield package / "__init__.py"
        for part in parts:
            yield package / f"{part}.py"
            package /= part
            yield package / "__init__.py"
