# SPDX-License-Identifier: Apache-2.0
"""Check that this Heat has the methods and types that a fix uses."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Iterator

from heat_fixes.fix import DataKey, Fix, Path
from heat_fixes.heatlib import schemas, stock
from heat_fixes.patching import signatures

PACKAGE = __name__.partition("patching")[0]  # an exported copy has another name


def locate(path: str) -> tuple[Any, str]:
    """Split "module:Class.name" into the object that holds the name, and the name."""
    module, _, dotted = path.partition(":")
    package, _, leaf = module.rpartition(".")
    *holders, name = dotted.split(".")
    # `from package import leaf`, for the reason given in stock.classes().
    root = __import__(package, fromlist=[leaf])
    return functools.reduce(getattr, [leaf, *holders], root), name


def choose(path: Path) -> str | None:
    """Return the spelling of a path that this Heat has, if any."""
    return next(filter(_exists, _spellings(path)), None)


def missing(fix: Fix) -> list[str]:
    """Return the names that this Heat lacks, or calls otherwise than the fix takes them."""
    present = [name for name in fix.types if name in stock.classes()]
    lacking = [] if present else list(fix.types)
    for name in present:
        lacking += _missing_in_class(fix, name)
    for path, wrapper in fix.wrappers.items():
        lacking += _missing_for_wrapper(path, wrapper)
    for requirement in requirements(fix):
        lacking += _missing_requirement(requirement)
    return list(dict.fromkeys(lacking))


def requirements(fix: Fix) -> list[Path | DataKey]:
    """Return a fix's `requires`, and the `REQUIRES` of each module of this package that its code imports."""
    found = []
    waiting: list[Any] = [*fix.requires, *map(inspect.getmodule, [*fix.mixins.values(), *fix.wrappers.values()])]
    seen = {None}
    while waiting:
        each = waiting.pop(0)
        if isinstance(each, (str, tuple, DataKey)):
            found.append(each)
        elif each not in seen:
            seen.add(each)
            imported = filter(inspect.ismodule, vars(each).values())
            waiting += [module for module in imported if module.__name__.startswith(PACKAGE)]
            waiting += getattr(each, "REQUIRES", ())
    return found


def _missing_in_class(fix: Fix, type_name: str) -> Iterator[str]:
    cls = stock.classes()[type_name]
    for path in fix.schemas.get(type_name, ()):
        if not schemas.has_room_for(cls.properties_schema, path):
            yield f"the property above {path} in {type_name}"
    for name, ours in _methods(fix.mixins.get(type_name, object), cls):
        theirs = inspect.getattr_static(cls, name, None)
        if theirs is None and name not in fix.adds:
            yield f"{cls.__name__}.{name}"
        elif name not in fix.adds and not signatures.can_override(ours, theirs):
            yield f"{cls.__name__}.{name} {signatures.AS_CALLED}"


def _methods(mixin: type, cls: type) -> Iterator[tuple[str, Any]]:
    for base in mixin.__mro__:
        if base in cls.__mro__:
            continue
        for name, value in vars(base).items():
            if isinstance(value, signatures.METHOD_KINDS):
                yield name, value


def _missing_for_wrapper(path: Path, wrapper: Any) -> Iterator[str]:
    chosen = choose(path)
    if chosen is None:
        yield " or ".join(_spellings(path))
    elif not signatures.can_wrap(wrapper, inspect.getattr_static(*locate(chosen), None)):
        yield f"{chosen} {signatures.AS_CALLED}"


def _missing_requirement(requirement: Path | DataKey) -> Iterator[str]:
    if isinstance(requirement, DataKey):
        if not _has_constant(requirement.spelt_in, requirement.key):
            yield f"the data key {requirement.key} in {requirement.spelt_in}"
    elif choose(requirement) is None:
        yield " or ".join(_spellings(requirement))


def _spellings(path: Path) -> tuple[str, ...]:
    return (path,) if isinstance(path, str) else path


def _exists(path: str) -> bool:
    try:
        holder, name = locate(path)
    except (ImportError, AttributeError):
        return False
    # An instance attribute shows only in the constructor that sets it.
    constructor = getattr(holder.__init__, "__code__", None)
    return hasattr(holder, name) or name in getattr(constructor, "co_names", ())


def _has_constant(path: str, text: str) -> bool:
    if not _exists(path):
        return False
    function = inspect.unwrap(getattr(*locate(path)))
    return text in (*function.__code__.co_consts, *(function.__defaults__ or ()))
