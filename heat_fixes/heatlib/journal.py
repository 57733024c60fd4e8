# SPDX-License-Identifier: Apache-2.0
"""Record what the cloud had before each write, so that a failed update can be undone.

An entry is one key in the data of the resource that owns it. It names an item, such as a port, and has what the cloud
had for that item, which is None for nothing. Only the first entry for an item counts, so attempts add nothing.
"""

from __future__ import annotations

import contextlib
import hashlib
from typing import Any, Iterable, Iterator, NamedTuple

from oslo_db import exception as db_exception
from oslo_serialization import jsonutils

from heat_fixes.heatlib import database, old_notes, rows
from heat_fixes.heatlib.classes import RequestContext, Resource

PREFIX = "heat_fixes_journal:"


class Entry(NamedTuple):
    item: Any
    had: Any


class Subject(NamedTuple):
    """One kind of entry. It goes when its owner's update succeeds, unless a rollback would still need it."""

    name: str
    outlives_success: bool = False

    @property
    def prefix(self) -> str:
        return f"{PREFIX}{self.name}:"

    def of(self, owner: Resource) -> list[Entry]:
        """Return a resource's entries, oldest first."""
        stored = [jsonutils.loads(text) for key, text in _data(owner).items() if key.startswith(self.prefix)]
        return [Entry(item, had) for _, item, had in sorted(stored, key=lambda each: each[0])]

    def items(self, owner: Resource) -> list[Any]:
        return [entry.item for entry in self.of(owner)]

    def owners(self, context: RequestContext, top_id: str) -> Iterator[Resource]:
        """Yield each resource of a top stack, or below it, that has such an entry."""
        for row in database.rows_with_data(top_id, self.prefix, *old_notes.keys_of(self.name)):
            owner = rows.load(context, row)
            if owner:
                yield owner

    def record(self, owner: Resource | None, item: Any = None, had: Any = None) -> None:
        self.record_each(owner, [(item, had)])

    def record_each(self, owner: Resource | None, entries: Iterable[tuple[Any, Any]]) -> None:
        """Another resource's owner may have been deleted meanwhile, and then has nothing to get back."""
        if owner is not None:
            with contextlib.suppress(db_exception.DBReferenceError):
                self._add(owner, entries, set(_data(owner)))

    def amend(self, owner: Resource, item: Any, had: Any) -> None:
        with contextlib.suppress(db_exception.DBReferenceError):
            self._add(owner, [(item, had)], set(_data(owner)) - {self._key(item)})

    def forget(self, owner: Resource, item: Any) -> None:
        owner.data_delete(self._key(item))

    def clear(self, owner: Resource) -> None:
        for key in [key for key in _data(owner) if key.startswith(self.prefix)]:
            owner.data_delete(key)

    def _add(self, owner: Resource, entries: Iterable[tuple[Any, Any]], keys: set[str]) -> None:
        for item, had in entries:
            key = self._key(item)
            if key not in keys:
                # It is made of properties, which may come from hidden parameters.
                owner.data_set(key, jsonutils.dumps([len(keys), item, had]), redact=True)
                keys.add(key)

    def _key(self, item: Any) -> str:
        return self.prefix + hashlib.sha256(jsonutils.dumps(item, sort_keys=True).encode()).hexdigest()[:16]


def _data(owner: Resource) -> dict[str, str]:
    """Return a resource's data, in which the notes of earlier releases have become entries."""
    for key, name, entries in old_notes.converted(dict(owner.data())):
        Subject(name)._add(owner, entries, set(owner.data()))
        owner.data_delete(key)
    return owner.data()


# docs/design.md says what the item is for each, and what the cloud had.
ATTACHMENTS = Subject("attachments")
AWAITED = Subject("awaited")
CAPACITY = Subject("capacity", outlives_success=True)
CANCELLED = Subject("cancelled")
DELETED = Subject("deleted")
DETACHED_PORT = Subject("detached_port")
DETACHED_VOLUME = Subject("detached_volume")
FREE_PINS = Subject("free_pins")
FREED_PORTS = Subject("freed_ports")
LINKS = Subject("links")
MEMBERS = Subject("members", outlives_success=True)
NETWORKS = Subject("networks")
PORTS = Subject("ports")
PROPERTIES = Subject("properties", outlives_success=True)
REPORTED = Subject("reported")
ROLLING = Subject("rolling")
ROUTES = Subject("routes")
RULES = Subject("rules")
SUBPORTS = Subject("subports")
TOOK_OVER = Subject("took_over", outlives_success=True)
