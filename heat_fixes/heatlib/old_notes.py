# SPDX-License-Identifier: Apache-2.0
"""Turn the notes that releases 1.1.0 and 1.2.0 left in a resource's data into the journal's entries."""

from __future__ import annotations

from typing import Any, Callable, Iterator, List, Mapping, Tuple

from oslo_serialization import jsonutils

Entries = List[Tuple[Any, Any]]

ATTEMPTED = "heat_fixes_attempted_"
HAS_TAKEN = "heat_fixes_has_taken"  # only the top stack can tell whether it still holds; see `upkeep`


def _items(note: Any) -> Entries:
    return [(each, None) for each in note]


def _items_of_lists(note: Any) -> Entries:
    return [(each, None) for attempt in note for each in attempt]


def _lent_port(note: Any) -> Entries:
    port = {**note["port"], "floating_ips": note["floating_ips"], "successor": note["successor"]}
    return [(port["id"], port)]


def _rules(note: Any) -> Entries:
    """The notes have the default egress rules, whether or not the group had them. Only those lack a protocol."""
    return [(rule, None) for attempt in note for rule in attempt if "protocol" in rule]


# For the start of each old key: the journal's subject, and how to make its entries.
FORMATS: Mapping[str, tuple[str, Callable[[Any], Entries]]] = {
    ATTEMPTED + "attachments": ("attachments", _items),
    ATTEMPTED + "capacity": ("capacity", lambda note: []),  # it does not say how many members there were
    ATTEMPTED + "creation": ("free_pins", _items),
    ATTEMPTED + "detach": ("detached_port", _items),
    ATTEMPTED + "freed_ports": ("freed_ports", lambda note: [(port["id"], port) for port in note]),
    ATTEMPTED + "links": ("links", _items),
    ATTEMPTED + "networks": ("networks", lambda note: [(each["networks"], each["had"]) for each in note]),
    ATTEMPTED + "pool_requests": ("deleted", _items),
    ATTEMPTED + "properties": ("properties", _items_of_lists),
    ATTEMPTED + "routes": ("routes", _items),
    ATTEMPTED + "rules": ("rules", _rules),
    ATTEMPTED + "subports": ("subports", _items_of_lists),
    ATTEMPTED + "volume_servers": ("detached_volume", lambda note: [(server, [device, []]) for server, device in note]),
    "heat_fixes_deleted_first": ("deleted", lambda note: [(None, None)]),
    "heat_fixes_lent_": ("ports", _lent_port),
    "heat_fixes_waits_for": ("awaited", lambda note: []),
}


def keys_of(subject: str) -> list[str]:
    return [key for key, (name, _) in FORMATS.items() if name == subject]


def converted(data: Mapping[str, str]) -> Iterator[tuple[str, str, Entries]]:
    """Yield the key of each old note, with its subject and its entries."""
    for key, text in data.items():
        for start, (subject, convert) in FORMATS.items():
            if key.startswith(start):
                yield key, subject, convert(jsonutils.loads(text))
