# SPDX-License-Identifier: Apache-2.0
"""A server's networks can change although an entry has port_extra_properties.

Symptom: "TypeError: unhashable type: 'dict'".
Cause: to match old entries with new ones, Heat puts their items into sets.
"""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.heatlib.classes import Resource

Entry = Mapping[str, Any]


class MatchesExtras(Resource):
    """A server that lets Heat match frozen copies of its entries."""

    def _find_best_match(self, existing_interfaces: Sequence[Entry], specified_net: Entry) -> Entry | None:
        copies = [_with_frozen_values(entry) for entry in existing_interfaces]
        match = super()._find_best_match(copies, _with_frozen_values(specified_net))
        return None if match is None else existing_interfaces[copies.index(match)]


def _with_frozen_values(entry: Entry) -> dict[str, Any]:
    return {key: _frozen(value) for key, value in entry.items()}


def _frozen(value: Any) -> Any:
    if isinstance(value, Mapping):
        return frozenset(_with_frozen_values(value).items())
    if isinstance(value, list):
        return tuple(_frozen(item) for item in value)
    return value


def _cannot_match() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    entry = {"port_extra_properties": {"admin_state_up": True}}
    return stand_ins.raises(TypeError, server._find_best_match, [entry], entry)


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("story 2011251", "9514149f6", first_release="27.0.0"),
    mixins={"OS::Nova::Server": MatchesExtras},
    needed=_cannot_match,
)
