"""Find the ID that a stored name led to.

Heat stores a name as it was written, and the package stores nothing. So when a name has since
been moved to another resource, or become ambiguous, the cloud has to tell what it meant.
"""

from __future__ import annotations

import functools
import weakref
from typing import Any

from heat_fixes.helpers import database
from heat_fixes.helpers.references import FLAVOR, IMAGE, KEY_PAIR

# A dry run asks about every resource of one definition, and a worker about one.
_NAMESAKES: weakref.WeakKeyDictionary[Any, dict[tuple[str, str], list[str]]] = weakref.WeakKeyDictionary()


class NameHistory:
    def __init__(self, resource: Any) -> None:
        self.resource = resource

    def meant(self, kind: str, text: str, successor: str | None = None) -> str | None:
        """Return the ID behind a name, if known. The successor is what the same property now points at."""
        if kind in (FLAVOR, KEY_PAIR):
            return None  # their names are unique and cannot be changed
        namesakes = self._namesakes(kind, text)
        if namesakes == [successor]:
            return successor
        in_use = [each for each in [*namesakes, successor] if each and each in self._live_state]
        return next(iter(in_use or [each for each in self.created_by_stack if each in namesakes]), None)

    @functools.cached_property
    def created_by_stack(self) -> list[str]:
        return database.physical_ids(self.resource.stack.id)

    def _namesakes(self, kind: str, text: str) -> list[str]:
        stack = self.resource.stack
        known = {} if stack.status == stack.IN_PROGRESS else _NAMESAKES.setdefault(stack.defn, {})
        if (kind, text) not in known:
            if kind == IMAGE:
                found = self.resource.client("glance").images.list(filters={"name": text})
            else:
                found = getattr(self.resource.client("neutron"), f"list_{kind}s")(name=text, fields="id")[f"{kind}s"]
            known[kind, text] = [each["id"] for each in found]
        return known[kind, text]

    @functools.cached_property
    def _live_state(self) -> str:
        """Return a text that has the ID of everything that the resource is using."""
        resource = self.resource
        if not resource.resource_id:
            return ""
        # A server's networks and a floating IP's subnet show only on their ports.
        ports = resource.client("neutron").list_ports(device_id=resource.resource_id)
        return repr([resource.resource_id, ports, resource.entity and resource.FnGetAtt(resource.SHOW)])
