"""The user's files behind a problem or network: a table, or code and the data that it reads."""

import hashlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from pathlib import Path
from types import ModuleType

import cloudpickle
import gymnasium as gym
import psutil

from sojourn.core.errors import InputError
from sojourn.usercode import scripts
from sojourn.usercode.imports import Imports, imports_of, is_own
from sojourn.usercode.reads import recording, resolved

Digests = dict[str, str]
"""From a file's path to its SHA-256."""


@dataclass
class Sources:
    """The files and packages behind a problem. `watching` fills this in once the problem has loaded."""

    digests: Digests = field(default_factory=dict)
    certain: set[str] = field(default_factory=set)
    """The files that this load is known to have used. The same code read the others earlier."""
    packages: dict[str, str] = field(default_factory=dict)
    """The versions of the installed packages that the code imports."""

    def __or__(self, other: "Sources") -> "Sources":
        return Sources(
            other.digests | self.digests,
            self.certain | other.certain,
            self.packages | other.packages,
        )


# Python runs a module once, so what it read then must be remembered.
_read_by: dict[Path, set[Path]] = defaultdict(set)
# The version of each file that this process last loaded.
_loaded: Digests = {}


def send_by_value(files: Iterable[Path]) -> None:
    """Pickle these files' modules by value, not by name, since a cluster's workers lack them."""
    wanted = {str(file) for file in imports_of(files, []).files}
    for module in _modules_from(wanted).values():
        cloudpickle.register_pickle_by_value(module)


def _modules_from(files: Container[str]) -> dict[str, ModuleType]:
    found = {}
    for name, module in list(sys.modules.items()):
        file = inspect.getattr_static(module, "__file__", None)  # without loading a lazy module
        if name != "__main__" and isinstance(file, str) and str(resolved(file)) in files:
            found[name] = module
    return found


def digest(file: Path) -> str | None:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError:
        return None


def changed(digests: Mapping[str, str]) -> list[str]:
    return [file for file, known in digests.items() if digest(Path(file)) != known]


@contextmanager
def watching(reference: object) -> Iterator[Sources]:
    """Load `reference` within this block: edited files are imported afresh, and all are recorded."""
    sources = Sources()
    if not isinstance(reference, str | PathLike):
        yield sources
        return
    name = str(reference)
    file, attribute = scripts.file_of(name)
    named = {file.resolve()} if file else set()
    before = _digests(_with_data(_code_of(name).files | named))
    _forget_edited(before)
    with _recording_reads() as read:
        yield sources
    code = _code_of(name, *(each for each in read if each.suffix == ".py"))
    if file and attribute:
        _refuse_name_clashes(file, code)
    certain = code.files | read | named
    sources.digests = before | _digests(_with_data(certain) - set(map(Path, before)))
    sources.certain = set(map(str, certain)) & sources.digests.keys()
    for package in sorted(code.names):
        with suppress(PackageNotFoundError):
            sources.packages[package] = version(package)
    _loaded.update(sources.digests)


@contextmanager
def running(files: Digests) -> Iterator[Digests]:
    """Run the code of `files` within this block, on a worker. Yields the further data files it reads."""

    def further_data() -> Digests:
        known = set(map(Path, files))
        return _digests(_with_data(known) - known)

    _forget_edited(files | further_data())  # a cluster's workers outlive an edit
    found: Digests = {}
    with _recording_reads():
        yield found
    found |= further_data()
    _loaded.update(found)


@contextmanager
def _recording_reads() -> Iterator[set[Path]]:
    read: set[Path] = set()
    with recording() as reads:
        try:
            yield read
        finally:
            for file, modules in reads.inputs().items():
                read.add(file)
                for module in modules:
                    _read_by[module].add(file)


def _forget_edited(digests: Digests) -> None:
    """Unload these files' modules if this process may have imported another version of any of them."""
    if any(_may_be_stale(file, now) for file, now in digests.items()):
        for name in _modules_from(digests):
            del sys.modules[name]
    if not digests.items() <= _loaded.items():
        scripts.forget_scripts()
    _loaded.update(digests)


def _may_be_stale(file: str, now: str) -> bool:
    if file in _loaded:
        return _loaded[file] != now
    return Path(file).exists() and Path(file).stat().st_mtime > psutil.Process().create_time()


def _digests(files: set[Path]) -> Digests:
    return {str(file): found for file in sorted(files) if (found := digest(file))}


def _with_data(files: set[Path]) -> set[Path]:
    return files.union(*(_read_by.get(file, ()) for file in files))


def _code_of(name: str, *more: Path) -> Imports:
    file, attribute = scripts.file_of(name)
    if file:
        return imports_of([file, *more] if attribute else [], [])
    module, _, env_id = name.rpartition(":")
    entry = gym.registry[env_id].entry_point if env_id in gym.registry else ""
    maker = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
    return imports_of(more, [each for each in (module, maker) if each])


def _refuse_name_clashes(script: Path, code: Imports) -> None:
    """Python has one module of each name, so a second folder's module would silently be the first's."""
    for name in sorted(code.names):
        meant = script.resolve().with_name(f"{name}.py")
        taken = Path(getattr(sys.modules.get(name), "__file__", None) or meant).resolve()
        if meant.is_file() and is_own(taken) and digest(meant) != digest(taken):
            raise InputError(
                f"{script} imports {name}, but {taken} has already been imported under that name. "
                "Rename one of the two."
            )
