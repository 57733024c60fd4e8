# SPDX-License-Identifier: Apache-2.0
"""Install the fixes' wrappers around methods of Heat's core, and take them out again."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any, Callable, Mapping

from heat_fixes.fix import Path
from heat_fixes.heatlib.methods import function_in
from heat_fixes.patching import compatibility

# A wrapper that several fixes declare is installed once, and stays until the last of them is taken out.
_LAYERS: dict[tuple[Path, Any], _Layer] = {}


def install(wrappers: Mapping[Any, Callable[..., Any]]) -> Callable[[], None]:
    """Install all of the wrappers or none, and return a function that takes them out."""
    with contextlib.ExitStack() as undo:
        for path, wrapper in wrappers.items():
            layer = _LAYERS.get((path, wrapper))
            if layer is None or not layer.users:
                layer = _LAYERS[path, wrapper] = _Layer(path, wrapper)
            layer.install()
            undo.callback(layer.remove)
        return undo.pop_all().close


class _Layer:
    """One wrapper around one attribute of a class or a module."""

    def __init__(self, path: Path, wrapper: Callable[..., Any]) -> None:
        chosen = compatibility.choose(path)
        if chosen is None:
            raise AttributeError(f"this Heat has no {path}")
        self.holder, self.name = compatibility.locate(chosen)
        self.wrapper = wrapper
        self.original = inspect.getattr_static(self.holder, self.name)
        self.is_inherited = self.name not in vars(self.holder)
        self.users = 0
        self.replacement = _like(self.original, self._function())

    def install(self) -> None:
        if not self.users:
            setattr(self.holder, self.name, self.replacement)
        self.users += 1

    def remove(self) -> None:
        self.users -= 1
        if self.users:
            return
        if vars(self.holder).get(self.name) is not self.replacement:
            return  # another wrapper is around this one, which now only passes calls on
        if self.is_inherited:
            delattr(self.holder, self.name)
        else:
            setattr(self.holder, self.name, self.original)

    def _function(self) -> Callable[..., Any]:
        @functools.wraps(function_in(self.original))
        def function(*args: Any, **kwargs: Any) -> Any:
            inner = function_in(self._inner())
            if self.users:
                return self.wrapper(inner, *args, **kwargs)
            return inner(*args, **kwargs)

        vars(function)["heat_fixes_layer"] = self
        return function

    def _inner(self) -> Any:
        """Look an inherited method up on each call, since another fix may wrap it in the base class."""
        if not self.is_inherited:
            return self.original
        return next(vars(base)[self.name] for base in self.holder.__mro__[1:] if self.name in vars(base))


def _like(original: Any, function: Callable[..., Any]) -> Any:
    """Return a function as the same kind of method as the original."""
    if isinstance(original, property):
        return original.getter(function)
    if isinstance(original, (classmethod, staticmethod)):
        return type(original)(function)
    return function
