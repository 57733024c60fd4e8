"""Check that this Heat has what a fix leans on."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, Iterator

from heat_fixes import stock
from heat_fixes.fix import Fix


def locate(path: str) -> tuple[Any, str]:
    """Split "module:Class.name" into the object that holds the name, and the name."""
    module, _, dotted = path.partition(":")
    package, _, leaf = module.rpartition(".")
    *holders, name = dotted.split(".")
    # `from package import leaf`, for the reason given in stock.classes().
    return functools.reduce(getattr, [leaf, *holders], __import__(package, fromlist=[leaf])), name


def missing(fix: Fix) -> list[str]:
    """Return the names that this Heat lacks, or calls with other arguments than the fix takes."""
    present = {name: mixin for name, mixin in fix.mixins.items() if name in stock.classes()}
    lacking = [] if present else list(fix.mixins)
    for name, mixin in present.items():
        cls = stock.classes()[name]
        for method, override in _methods(mixin, cls):
            if method not in fix.adds and not _accepts(override, getattr(cls, method, None)):
                lacking.append(f"{cls.__name__}.{method}")
    for path, wrapper in fix.wrappers.items():
        if not (_exists(path) and _accepts(functools.partial(wrapper, None), getattr(*locate(path)))):
            lacking.append(path)
    return lacking + [path for path in fix.requires if not _exists(path)]


def _methods(mixin: type, cls: type) -> Iterator[tuple[str, Callable[..., Any]]]:
    for base in mixin.__mro__:
        if base not in cls.__mro__:
            yield from ((name, value) for name, value in vars(base).items() if inspect.isfunction(value))


def _accepts(ours: Callable[..., Any], theirs: Any) -> bool:
    try:
        inspect.signature(ours).bind(*inspect.signature(theirs).parameters)
    except TypeError:
        return False
    return True


def _exists(path: str) -> bool:
    try:
        holder, name = locate(path)
    except (ImportError, AttributeError):
        return False
    # An instance attribute shows only in the constructor that sets it.
    constructor = getattr(holder.__init__, "__code__", None)
    return hasattr(holder, name) or name in getattr(constructor, "co_names", ())
