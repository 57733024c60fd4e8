# SPDX-License-Identifier: Apache-2.0
"""Keep a saved port in the data of the resource that it is taken from, until that has it back or is deleted."""

from __future__ import annotations

import dataclasses
from typing import Any, Mapping, Sequence

from oslo_serialization import jsonutils

from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import Resource, Row
from heat_fixes.heatlib.ports import saved_ports

PREFIX = "heat_fixes_lent_"  # and the port's ID, since two successors may take from one server at the same moment
# This is stored among the fields of the port, where release 1.1.0 ignores it.
DETACHED_BY_HEAT = "detached_by_heat"


@dataclasses.dataclass(frozen=True)
class SavedPortState:
    port: saved_ports.SavedPort
    successor: Sequence[str] | None  # the place in the stack that took from the port


def of(old: Resource) -> list[SavedPortState]:
    found = []
    for key, text in old.data().items():
        if key.startswith(PREFIX):
            stored = jsonutils.loads(text)
            found.append(
                SavedPortState({**stored["port"], "floating_ips": stored["floating_ips"]}, stored["successor"])
            )
    return found


def taken_by(old: Resource, places: Sequence[Sequence[str]]) -> list[SavedPortState]:
    return [state for state in of(old) if state.successor and tuple(state.successor) in places]


def find(old: Resource, port_id: str) -> SavedPortState | None:
    return next((state for state in of(old) if state.port["id"] == port_id), None)


def save(old: Resource, port: Mapping[str, Any], successor: Sequence[str] | None, by_heat: bool = False) -> None:
    """Save a port. Keep an earlier snapshot, since the port may have been changed since."""
    earlier = find(old, port["id"])
    saved = earlier.port if earlier else saved_ports.save(old, port)
    if by_heat:
        saved[DETACHED_BY_HEAT] = True
    store(old, SavedPortState(saved, successor))


def store(old: Resource, state: SavedPortState) -> None:
    port = dict(state.port)
    floating_ips = port.pop("floating_ips")
    stored = {"port": port, "floating_ips": floating_ips, "successor": state.successor}
    old.data_set(PREFIX + port["id"], jsonutils.dumps(stored))


def forget(old: Resource, port_id: str) -> None:
    old.data_delete(PREFIX + port_id)


def owners(root_stack_id: str) -> list[Row]:
    """Return the resources of a top stack that have a saved port."""
    return database.rows_with_data(root_stack_id, PREFIX)
