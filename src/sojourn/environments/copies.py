"""Copies of a user's environment that behave as it does.

`copy.deepcopy` alone would rebuild an `EzPickle` environment from its arguments, without later edits.
It would also share every function, so that a wrapper's `lambda` went on reading the original. Here a
copy has its own functions, with its own copy of what they captured. They share their globals, as the
environments from one factory would, except for those that lead to the original.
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
from sojourn.spaces.masks import random_action

_UNCOPYABLE = TypeError, ValueError, RuntimeError, PicklingError, copy.Error
_OPAQUE = type, ModuleType, FrameType, str, bytes, int, float
_DEPTH = 4
"""How many references are followed from a global, in search of the original."""
_COMPARED_STEPS = 200

Env = gym.Env[Any, Any]
Edits = list[tuple[EzPickle, dict[str, object]]]


class Copies:
    """Makes a copy when called, here or in a worker that it was sent to."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.edits: Edits = []
        self.functions: dict[int, FunctionType] = {}
        self.parts: dict[int, object] = {}
        self.copied: dict[int, Any] = {}
        """deepcopy's memo of a trial copy. Its keys are the ids of all that a copy has for itself."""
        try:
            copy.deepcopy(env, self.copied)
        except _UNCOPYABLE as error:
            raise _refusal(str(error)) from None
        self._survey(env)
        self._refuse_ties()
        if any(len(edited) < len(vars(part)) for part, edited in self.edits):
            with closing(self()) as made:
                _refuse_if_unlike(made, env)

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.env, self.edits)

    def __call__(self) -> Env:
        cells = {id(cell): cell for f in self.functions.values() for cell in f.__closure__ or ()}
        new_cells = {key: CellType() for key in cells}
        memo: dict[int, Any] = {
            key: self._twin(function, new_cells) for key, function in self.functions.items()
        }

        def own(value: object) -> Any:
            ours = id(value) in self.copied or id(value) in self.functions
            return copy.deepcopy(value, memo) if ours else value

        for key, cell in cells.items():
            for value in gc.get_referents(cell):  # none if its variable is unset
                new_cells[key].cell_contents = own(value)
        for key, function in self.functions.items():
            twin = memo[key]
            twin.__defaults__ = tuple(map(own, function.__defaults__ or ()))
            twin.__kwdefaults__ = {k: own(v) for k, v in (function.__kwdefaults__ or {}).items()}
            vars(twin).update({k: own(v) for k, v in vars(function).items()})
            if twin.__globals__ is not function.__globals__:
                twin.__globals__.update({k: own(v) for k, v in _globals(function).items()})
        return _edited(*copy.deepcopy((self.env, self.edits), memo))

    def _twin(self, function: FunctionType, cells: dict[int, CellType]) -> FunctionType:
        used = set(map(id, _globals(function).values()))
        tied = used & self.copied.keys() or used & self.functions.keys()
        names = dict(function.__globals__) if tied else function.__globals__
        closure = tuple(cells[id(cell)] for cell in function.__closure__ or ())
        return FunctionType(function.__code__, names, function.__name__, None, closure)

    def _survey(self, env: Env) -> None:
        """Find the functions and edits that deepcopy passes over, and all that those hold in turn."""
        pending: list[object] = [env]
        while pending:
            part = pending.pop()
            if id(part) not in self.parts and not isinstance(part, _OPAQUE):
                self.parts[id(part)] = part
                pending += self._held_by(part)
            if not pending:
                pending = [
                    value
                    for function in self.functions.values()
                    for value in _globals(function).values()
                    if id(value) not in self.parts and _leads_to(value, self.copied)
                ]
                for value in pending:
                    self._can_copy(value)

    def _held_by(self, part: object) -> list[object]:
        if isinstance(part, FunctionType):
            self.functions[id(part)] = part
            for value in _captured(part):
                self._can_copy(value)
            return _captured(part)
        if isinstance(part, EzPickle):
            edited = {name: value for name, value in vars(part).items() if self._can_copy(value)}
            self.edits.append((part, edited))
            return list(edited.values())
        if isinstance(part, MethodType):  # its function belongs to the class
            return [part.__self__]
        ours = id(part) in self.copied or isinstance(part, tuple | dict)
        return gc.get_referents(part) if ours else []

    def _can_copy(self, value: object) -> bool:
        """And if so, note that each copy is to have its own."""
        trial = dict(self.copied)
        try:
            made = copy.deepcopy(value, trial)
        except _UNCOPYABLE:
            return False
        self.copied = trial | ({id(value): made} if isinstance(value, tuple) else {})
        return True

    def _refuse_ties(self) -> None:
        """What all copies share must not act on the original."""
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


class Borrowed(gym.Wrapper[Any, Any, Any, Any]):
    """The user's own instance, which stays open."""

    def close(self) -> None:
        pass


def reads(policy: object, env: Env) -> bool:
    """Whether a policy looks into this very instance, and so cannot be tried on a copy."""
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


def _edited(env: Env, edits: Edits) -> Env:
    for part, edited in edits:
        vars(part).update(edited)
    return env


def _received(env: Env, edits: Edits) -> Copies:
    return Copies(_edited(env, edits))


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
    """What it may take from the classes and modules that it uses, which no copy has for itself."""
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
    """For a native simulator inside, which can only be rebuilt, and whose edits cannot be seen."""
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
