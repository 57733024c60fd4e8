# SPDX-License-Identifier: Apache-2.0
"""Change a property's schema at any depth, in a copy. Heat shares each class's schema among all stacks."""

from __future__ import annotations

import copy
from typing import Callable, Mapping, Sequence

from heat.engine import constraints

from heat_fixes.heatlib.classes import Schema

EACH_ITEM = "*"


def at(schemata: Mapping[str, Schema] | None, path: Sequence[str]) -> Schema | None:
    """Return the schema at the end of a path, if there is one."""
    first, *rest = path
    if first not in list(schemata or ()):  # a list's schema claims to have any key
        return None
    assert schemata is not None
    return at(schemata[first].schema, rest) if rest else schemata[first]


def has_room_for(schemata: Mapping[str, Schema], dotted_path: str) -> bool:
    above = dotted_path.split(".")[:-1]
    return not above or at(schemata, above) is not None


def edited(
    schemata: Mapping[str, Schema] | None, path: Sequence[str], edit: Callable[[Schema], Schema]
) -> Mapping[str, Schema]:
    """Return schemata that have the edit's result at the end of a path. It gets a copy of what is there, or None."""
    first, *rest = path
    present = at(schemata, [first])
    if rest:
        schema = copy.copy(present)
        assert schema is not None
        schema.schema = edited(schema.schema, rest, edit)
    else:
        schema = edit(_copy(present))
    if first == EACH_ITEM:
        return constraints.AnyIndexDict(schema)
    return {**(schemata or {}), first: schema}


def _copy(schema: Schema | None) -> Schema | None:
    """A deep copy would take Heat's whole registry along, since a custom constraint refers to that."""
    if schema is None:
        return None
    schema = copy.copy(schema)
    schema.constraints = [copy.copy(each) for each in schema.constraints]
    schema.schema = copy.copy(schema.schema)
    return schema
