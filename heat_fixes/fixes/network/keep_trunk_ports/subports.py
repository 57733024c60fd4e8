# SPDX-License-Identifier: Apache-2.0
"""Read, compare and change a trunk's subports."""

from __future__ import annotations

from typing import Any, Collection, Mapping, NamedTuple, Sequence

from heat_fixes.heatlib import gate, retry, verdicts
from heat_fixes.heatlib.classes import Resource

REQUIRES = retry.neutron_methods("show_trunk", "trunk_add_subports")


class Subport(NamedTuple):
    port_id: str
    segmentation_type: str
    segmentation_id: int


def present(resource: Resource, trunk_id: str) -> list[Subport]:
    reply = retry.neutron(resource, "show_trunk", trunk_id)
    entries = reply["trunk"]["sub_ports"] if reply else []
    return [Subport(each["port_id"], each["segmentation_type"], each["segmentation_id"]) for each in entries]


def changes(
    live: Sequence[Subport], wanted: Sequence[Mapping[str, Any]], own: Collection[str]
) -> tuple[list[Subport], list[Subport]]:
    """Decide which subports to remove and which to add. One that somebody else has added, as Kuryr does, stays."""
    entries = {Subport(each["port"], each["segmentation_type"], each["segmentation_id"]) for each in wanted}
    stale = [each for each in live if each.port_id in own and each not in entries]
    return stale, sorted(entries - set(live))


def add(resource: Resource, trunk_id: str, entries: Sequence[Subport]) -> None:
    if entries:
        request = [each._asdict() for each in entries]
        resource.client("neutron").trunk_add_subports(trunk_id, {"sub_ports": request})


def remove(verdict: verdicts.Verdict, trunk_id: str, entries: Sequence[Subport]) -> None:
    if entries:
        gate.remove_subports(verdict, trunk_id, [each.port_id for each in entries])
