# SPDX-License-Identifier: Apache-2.0
"""The only module that changes Heat's core."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any, Callable, Iterator, Mapping

from heat_fixes import hooks, signatures
from heat_fixes.fix import Path


def install(wrappers: Mapping[Any, Callable[..., Any]]) -> Callable[[], None]:
    """Install all of the wrappers or none, and return a function that takes them out."""
    with contextlib.ExitStack() as undo:
        for path, wrapper in wrappers.items():
            layer = _Layer(path, wrapper)
            layer.install()
            undo.callback(layer.remove)
        return undo.pop_all().close


def around(method: Any) -> Iterator[Callable[..., Any]]:
    """Yield the wrappers that are installed around a method, from the outermost."""
    function = signatures.function_in(method)
    while hasattr(function, "heat_fixes_layer"):
        if function.heat_fixes_layer.is_installed:
            yield function.heat_fixes_layer.wrapper
        function = function.__wrapped__


class _Layer:
    """One wrapper around one attribute of a class or a module."""

    def __init__(self, path: Path, wrapper: Callable[..., Any]) -> None:
        chosen = hooks.choose(path)
        if chosen is None:
            raise AttributeError(f"this Heat has no {path}")
        self.holder, self.name = hooks.locate(chosen)
        self.wrapper = wrapper
        self.original = inspect.getattr_static(self.holder, self.name)
        self.is_inherited = self.name not in vars(self.holder)
        self.is_installed = False
        self.replacement = _like(self.original, self._function())

    def install(self) -> None:
        setattr(self.holder, self.name, self.replacement)
        self.is_installed = True

    def remove(self) -> None:
        self.is_installed = False
        if vars(self.holder).get(self.name) is not self.replacement:
            return  # another layer lies around this one, which now only passes calls on
        if self.is_inherited:
            delattr(self.holder, self.name)
        else:
            setattr(self.holder, self.name, self.original)

    def _function(self) -> Callable[..., Any]:
        @functools.wraps(signatures.function_in(self.original))
        def function(*args: Any, **kwargs: Any) -> Any:
            inner = signatures.function_in(self._inner())
            if self.is_installed:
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
