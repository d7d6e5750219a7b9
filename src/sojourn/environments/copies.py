"""Copies of a user's environment that behave as it does.

`copy.deepcopy` alone would rebuild an `EzPickle` environment from its arguments, without later edits.
It would also share every function, so that a wrapper's `lambda` went on reading the original. Here a
copy has its own functions, with its own copy of what they captured. They share their globals, as the
environments from one factory would, except for globals that refer to the original.
"""

import copy
import dis
import gc
import weakref
from collections.abc import Container
from contextlib import closing
from functools import cache
from pickle import PicklingError
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FrameType,
    FunctionType,
    MethodType,
    ModuleType,
)
from typing import Any

import gymnasium as gym
from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

from sojourn.core.errors import InputError
from sojourn.spaces.description import Action, Env, Observation
from sojourn.spaces.masks import random_action

_UNCOPYABLE = TypeError, ValueError, RuntimeError, PicklingError, copy.Error
_OPAQUE = type, ModuleType, FrameType, str, bytes, int, float
_DEPTH = 4
"""How many references are followed from a global, in search of the original."""
_COMPARED_STEPS = 200

Edits = list[tuple[EzPickle, dict[str, object]]]
"""Each `EzPickle` object, with the attributes to put back after deepcopy has rebuilt it."""


class Copies:
    """Makes a copy when called, here or in a worker that it was sent to."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.edits: Edits = []
        self.functions: dict[int, FunctionType] = {}
        self.parts: dict[int, object] = {}
        self.copied: dict[int, Any] = {}
        """deepcopy's memo of a trial copy. Its keys are the ids of the objects that copies do not share."""
        try:
            copy.deepcopy(env, self.copied)
        except _UNCOPYABLE as error:
            raise _refusal(str(error)) from None
        self._find_parts(env)
        self._refuse_shared_references()
        if any(len(edited) < len(vars(part)) for part, edited in self.edits):
            with closing(self()) as made:
                _refuse_if_unlike(made, env)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.env, self.edits)

    def __call__(self) -> Env:
        cells = {id(cell): cell for f in self.functions.values() for cell in f.__closure__ or ()}
        new_cells = {key: CellType() for key in cells}
        memo: dict[int, Any] = {
            key: self._clone(function, new_cells) for key, function in self.functions.items()
        }

        def copy_if_owned(value: object) -> Any:
            ours = id(value) in self.copied or id(value) in self.functions
            return copy.deepcopy(value, memo) if ours else value

        for key, cell in cells.items():
            for value in gc.get_referents(cell):  # none if its variable is unset
                new_cells[key].cell_contents = copy_if_owned(value)
        for key, function in self.functions.items():
            clone = memo[key]
            clone.__defaults__ = tuple(map(copy_if_owned, function.__defaults__ or ()))
            clone.__kwdefaults__ = {
                k: copy_if_owned(v) for k, v in (function.__kwdefaults__ or {}).items()
            }
            vars(clone).update({k: copy_if_owned(v) for k, v in vars(function).items()})
            if clone.__globals__ is not function.__globals__:
                clone.__globals__.update(
                    {k: copy_if_owned(v) for k, v in _globals(function).items()}
                )
        return _apply_edits(*copy.deepcopy((self.env, self.edits), memo))

    def _clone(self, function: FunctionType, cells: dict[int, CellType]) -> FunctionType:
        used = set(map(id, _globals(function).values()))
        uses_original = used & self.copied.keys() or used & self.functions.keys()
        names = dict(function.__globals__) if uses_original else function.__globals__
        closure = tuple(cells[id(cell)] for cell in function.__closure__ or ())
        return FunctionType(function.__code__, names, function.__name__, None, closure)

    def _find_parts(self, env: Env) -> None:
        """Find the functions and edits that deepcopy skips, and everything that they refer to."""
        pending: list[object] = [env]
        while pending:
            part = pending.pop()
            if id(part) not in self.parts and not isinstance(part, _OPAQUE):
                self.parts[id(part)] = part
                pending += self._visit(part)
            if not pending:
                pending = [
                    value
                    for function in self.functions.values()
                    for value in _globals(function).values()
                    if id(value) not in self.parts and _leads_to(value, self.copied)
                ]
                for value in pending:
                    self._try_to_copy(value)

    def _visit(self, part: object) -> list[object]:
        """Record `part` if it is a function or an `EzPickle`, and return the objects it refers to."""
        if isinstance(part, FunctionType):
            self.functions[id(part)] = part
            for value in _captured(part):
                self._try_to_copy(value)
            return _captured(part)
        if isinstance(part, EzPickle):
            edited = {name: value for name, value in vars(part).items() if self._try_to_copy(value)}
            self.edits.append((part, edited))
            return list(edited.values())
        if isinstance(part, MethodType):  # its function belongs to the class
            return [part.__self__]
        ours = id(part) in self.copied or isinstance(part, tuple | dict)
        return gc.get_referents(part) if ours else []

    def _try_to_copy(self, value: object) -> bool:
        """Whether `value` can be copied. If so it joins `copied`, so that each copy gets its own."""
        trial = dict(self.copied)
        try:
            made = copy.deepcopy(value, trial)
        except _UNCOPYABLE:
            return False
        self.copied = trial | ({id(value): made} if isinstance(value, tuple) else {})
        return True

    def _refuse_shared_references(self) -> None:
        """Refuse if a method or object that all copies share refers to the original environment."""
        envs = {key: part for key, part in self.parts.items() if isinstance(part, gym.Env)}
        methods = [
            method for cls in set(map(type, self.parts.values())) for method in _methods(cls)
        ]
        shared = [
            part
            for key, part in self.parts.items()
            if key not in self.copied and not isinstance(part, FunctionType | tuple | dict)
        ]
        for function in self.functions.values():
            shared += _in_namespaces(function)
        for part in methods + shared:
            bound = isinstance(part, BuiltinMethodType) and id(part.__self__) in self.copied
            if bound or _leads_to(part, envs):
                name = getattr(part, "__qualname__", f"a {type(part).__name__} in it")
                raise _refusal(f"{name} would go on using the original")


class Borrowed(gym.Wrapper[Observation, Action, Observation, Action]):
    """The user's own instance, which we must not close."""

    def close(self) -> None:
        pass


def reads(policy: object, env: Env) -> bool:
    """Whether a policy refers to this very instance, and so cannot be tried on a copy."""
    layers = {id(env)}
    while isinstance(env, gym.Wrapper):
        layers.add(id(env := env.env))
    return any(_leads_to(part, layers) for part in [policy, *_methods(type(policy))])


def _methods(cls: type) -> list[object]:
    return [
        method
        for ancestor in cls.__mro__
        for name, method in vars(ancestor).items()
        if isinstance(method, FunctionType | property | staticmethod | classmethod)
        and name != "__init__"
    ]


def _apply_edits(env: Env, edits: Edits) -> Env:
    for part, edited in edits:
        vars(part).update(edited)
    return env


def _unpickled(env: Env, edits: Edits) -> Copies:
    return Copies(_apply_edits(env, edits))


def _refusal(cause: str) -> InputError:
    return InputError(
        f"The environment cannot be copied: {cause}. Pass a function that makes a new one."
    )


def _captured(function: FunctionType) -> list[object]:
    return [
        *gc.get_referents(*function.__closure__ or ()),
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
        *vars(function).values(),
    ]


def _globals(function: FunctionType) -> dict[str, object]:
    known = function.__globals__
    return {name: known[name] for name in _global_names(function.__code__) if name in known}


def _in_namespaces(function: FunctionType) -> list[object]:
    """The attributes that a function may read from classes and modules, which all copies share."""
    used = [*_captured(function), *_globals(function).values()]
    namespaces = [vars(each) for each in used if isinstance(each, type | ModuleType)]
    names = function.__code__.co_names
    return [namespace[name] for namespace in namespaces for name in names if name in namespace]


@cache
def _global_names(code: CodeType) -> list[str]:
    """`inspect.getclosurevars` would take the attribute in `self.env` for the global `env`."""
    names = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return names + [name for each in nested for name in _global_names(each)]


def _leads_to(value: object, targets: Container[int]) -> bool:
    level = [value]
    for _ in range(_DEPTH):
        parts = {id(part): part for part in level if not isinstance(part, _OPAQUE)}
        if any(key in targets for key in parts):
            return True
        level = [other for part in parts.values() for other in _references(part)]
    return False


def _references(part: object) -> list[object]:
    if isinstance(part, FunctionType):
        return [*_captured(part), *_globals(part).values(), *_in_namespaces(part)]
    return [part()] if isinstance(part, weakref.ref) else gc.get_referents(part)


def _refuse_if_unlike(made: Env, original: Env) -> None:
    """Play both side by side: a native simulator can only be rebuilt, and edits to it cannot be seen."""
    made.action_space.seed(0)
    over = True
    for step in range(_COMPARED_STEPS):
        if over:
            (*ours, info), (*theirs, _) = made.reset(seed=step), original.reset(seed=step)
            over = False
        else:
            action = random_action(made.action_space, info)
            (*ours, info), (*theirs, _) = made.step(action), original.step(action)
            over = bool(ours[2] or ours[3])
        if not data_equivalence(ours, theirs):
            raise _refusal("a part of it can only be rebuilt, and then behaves differently")
