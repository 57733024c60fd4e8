# SPDX-License-Identifier: Apache-2.0
"""Make one class for each type, of its mixins and schema edits over the stock class."""

from __future__ import annotations

from typing import Any, Callable, Collection, Mapping, Sequence, Tuple

from heat_fixes.heatlib import schemas, stock
from heat_fixes.heatlib.classes import Resource, Schema
from heat_fixes.patching import signatures

Edit = Tuple[str, Callable[[Schema], Schema]]  # a property's path, and what to do there


class Conflict(Exception):
    """Two mixins set one thing differently, so one of them would be lost."""


class Composed(Resource):
    """The base of each class that overrides a stock one."""

    stock_class: type[Resource]

    @classmethod
    def check_is_substituted(cls, new_res_type: type) -> bool:
        # Heat compares with the stock successor of a deprecated type, and replaces the resource otherwise.
        return super().check_is_substituted(vars(new_res_type).get("stock_class", new_res_type))


def compose(mixins: Mapping[str, Sequence[type]], edits: Mapping[str, Sequence[Edit]] | None = None) -> dict[str, type]:
    edits = edits or {}
    classes = {}
    for name in with_predecessors({*mixins, *edits}):
        classes[name] = _edited_subclass(stock.classes()[name], mixins.get(name, ()), edits.get(name, ()))
    return classes


def with_predecessors(names: Collection[str]) -> list[str]:
    """Add the deprecated types for which Heat may put one of these in place."""
    overridden = [stock.classes()[name] for name in names]
    predecessors = [name for name, cls in stock.classes().items() if cls.support_status.substitute_class in overridden]
    return sorted({*names, *predecessors})


def subclass(cls: type[Resource], mixins: Sequence[type]) -> Any:
    # Heat prints the name in events and the docstring in `resource type show`.
    namespace = {"__doc__": cls.__doc__, "__module__": __name__, "stock_class": cls}
    return type(cls.__name__, (*mixins, Composed, cls), namespace)


def _edited_subclass(cls: type[Resource], mixins: Sequence[type], edits: Sequence[Edit]) -> type:
    composed = subclass(cls, mixins)
    for name, values in _data_attributes(cls, mixins).items():
        merged = _merged(f"{cls.__name__}.{name}", getattr(cls, name, None), values)
        if merged is not values[0]:
            setattr(composed, name, merged)
    for path, edit in reversed(edits):
        composed.properties_schema = schemas.edited(composed.properties_schema, path.split("."), edit)
    return composed


def _data_attributes(cls: type, mixins: Sequence[type]) -> dict[str, list[Any]]:
    """Return the values that the mixins give to each attribute. Unlike a method, one cannot call the next."""
    found: dict[str, list[Any]] = {}
    for mixin in mixins:
        own_bases = [base for base in mixin.__mro__ if base not in cls.__mro__]
        for name in {name for base in own_bases for name in vars(base)}:
            value = next(vars(base)[name] for base in own_bases if name in vars(base))
            if not name.startswith("__") and not isinstance(value, signatures.METHOD_KINDS):
                found.setdefault(name, []).append(value)
    return found


def _merged(label: str, original: Any, values: Sequence[Any]) -> Any:
    """Return an attribute with the changes of each mixin, such as the properties that it adds to a schema."""
    changed = [value for value in values if value is not original]
    if all(value is changed[0] for value in changed):
        return changed[0] if changed else original
    if isinstance(original, tuple):
        return tuple(dict.fromkeys(item for value in changed for item in value))
    if not isinstance(original, dict):
        raise Conflict(f"another fix also sets {label}")
    merged = {}
    for key in dict.fromkeys(key for value in changed for key in value):
        entries = [value.get(key) for value in changed]
        entry = _merged(f"{label}[{key!r}]", original.get(key), entries)
        if entry is not None:
            merged[key] = entry
    return merged
