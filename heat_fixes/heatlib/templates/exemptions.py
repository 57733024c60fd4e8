# SPDX-License-Identifier: Apache-2.0
"""Let one value of one resource pass a property's constraints. The class's schema stays as it is."""

import functools
from typing import Any, Sequence

from heat.engine.constraints import Constraint

from heat_fixes.heatlib import schemas
from heat_fixes.heatlib.classes import Properties, Schema

REQUIRES = ["heat.engine.properties:Properties.props"]


def exempt(properties: Properties, path: Sequence[str], text: str) -> None:
    """A typo beside the value is still refused."""
    top = properties.props.get(path[0])
    schemata = {path[0]: top.schema} if top is not None else {}
    if schemas.at(schemata, path) is not None:
        top.schema = schemas.edited(schemata, path, functools.partial(_exempted, text))[path[0]]


def _exempted(text: str, schema: Schema) -> Schema:
    schema.constraints = [_Exemption(constraint, text) for constraint in schema.constraints]
    return schema


class _Exemption:
    """A constraint that lets one value through."""

    def __init__(self, constraint: Constraint, text: str) -> None:
        self.constraint, self.text = constraint, text

    def validate(self, value: Any, *args: Any, **kwargs: Any) -> None:
        if value != self.text:
            self.constraint.validate(value, *args, **kwargs)
