"""Find the ID that a stored name led to.

Heat stores a name as it was written, and the package stores nothing. So when a name has since
been moved to another resource, or become ambiguous, the cloud has to tell what it meant.
"""

from __future__ import annotations

import functools
import re
import weakref
from typing import Any, Iterator, Mapping

from heat_fixes.helpers import ancestors, database, patience, predictions
from heat_fixes.helpers.references import FLAVOR, IMAGE, KEY_PAIR
from heat_fixes.helpers.template_index import Name, TemplateIndex

# A dry run asks about every resource of one definition, and a worker about one.
_NAMESAKES: weakref.WeakKeyDictionary[Any, dict[tuple[str, str], list[str]]] = weakref.WeakKeyDictionary()
# The fields of Neutron and Nova that refer to something, besides those that end in _id.
ID_FIELDS = {"id", "security_groups", "ingress", "egress", "logical_source_port", "logical_destination_port"}
USERS_DATA = {"metadata", "binding:profile"}


class NameHistory:
    def __init__(self, resource: Any) -> None:
        self.resource = resource

    def meant(self, kind: str, text: str, successor: str | None = None) -> str | None:
        """Return the ID behind a name, if known. The successor is what the same property now points at."""
        if kind in (FLAVOR, KEY_PAIR):
            return None  # their names are unique and cannot be changed
        namesakes = self._namesakes(kind, text)
        # What the successor replaces may have been renamed behind Heat's back.
        candidates = [*namesakes, *self._predecessors(successor), *self._dropped_bearers(kind, text)]
        if candidates == [successor]:
            return successor
        in_use = [each for each in [*candidates, successor] if each and each in self._ids_in_use]
        return next(iter(in_use or [each for each in self.created_by_stack if each in namesakes]), None)

    def was_own(self, name: Name) -> bool:
        """Return whether the templates from before this update had a resource of that name."""
        return any(self._former_bearer(stack, name.reference.kind, name.text) for stack in self._stacks)

    def has_namesake_outside(self, kind: str, text: str) -> bool:
        if kind in (FLAVOR, KEY_PAIR):
            return False  # with one, the stack could not make its own
        return any(each not in self.created_by_stack for each in self._namesakes(kind, text))

    @functools.cached_property
    def created_by_stack(self) -> list[str]:
        """Return the IDs of all that the resource's stack has made, and the stacks above it."""
        return [each for by_name in self._generations for ids in by_name.values() for each in ids]

    @functools.cached_property
    def _stacks(self) -> list[Any]:
        return [self.resource.stack, *(stack for stack, _ in ancestors.above(self.resource.stack))]

    @functools.cached_property
    def _generations(self) -> list[dict[str, list[str]]]:
        # The copy of a stack that an update validates has its ID only as a parameter.
        ids = [stack.id or stack.parameters[stack.parameters.PARAM_STACK_ID] for stack in self._stacks]
        return [database.generations(stack_id) for stack_id in ids]

    def _predecessors(self, successor: str | None) -> list[str]:
        if successor == predictions.UNKNOWN:
            return self.created_by_stack  # a dry run's replacement, which differs from whatever is in use
        if self.resource.stack.status != self.resource.stack.IN_PROGRESS:
            return []
        for by_name in self._generations:
            for ids in by_name.values():
                if successor in ids:
                    return [each for each in ids if each != successor]
        return []

    def _dropped_bearers(self, kind: str, text: str) -> list[str]:
        """Return the IDs of the resources that had a name, and that the running update drops or renames."""
        if self.resource.stack.status != self.resource.stack.IN_PROGRESS:
            return []
        found = []
        for stack, by_name in zip(self._stacks, self._generations):
            dropped = set(by_name) - stack.defn.enabled_rsrc_names()
            bearer = self._former_bearer(stack, kind, text) if dropped else None
            if bearer and bearer in dropped:
                found += by_name[bearer]
        return found

    def _former_bearer(self, stack: Any, kind: str, text: str) -> str | None:
        if stack is not self.resource.stack:
            return ancestors.formerly(stack, kind, text)
        index = TemplateIndex.stored(stack, self.resource.current_template_id)
        return index.named(kind, text) if index else None

    def _namesakes(self, kind: str, text: str) -> list[str]:
        resource, stack = self.resource, self.resource.stack
        known = {} if stack.status == stack.IN_PROGRESS else _NAMESAKES.setdefault(stack.defn, {})
        if (kind, text) not in known:
            if kind == IMAGE:
                images = resource.client("glance").images
                found = patience.ask(
                    resource.client_plugin("glance"), lambda: list(images.list(filters={"name": text}))
                )
            else:
                found = patience.ask_neutron(resource, f"list_{kind}s", name=text, fields="id")[f"{kind}s"]
            known[kind, text] = [each["id"] for each in found]
        return known[kind, text]

    @functools.cached_property
    def _ids_in_use(self) -> set[str]:
        resource = self.resource
        if not resource.resource_id:
            return set()
        # A server's networks and a floating IP's subnet show only on their ports.
        ports = patience.ask_neutron(resource, "list_ports", device_id=resource.resource_id)
        live = resource.entity and patience.ask(resource.client_plugin(), resource.FnGetAtt, resource.SHOW)
        # What has no ID of its own gets one from Heat, such as ROUTER:subnet_id=SUBNET.
        return {*re.split("[:=]", resource.resource_id), *ids_in([ports, live])}


def ids_in(live: Any, field: str = "") -> Iterator[str]:
    """Yield the values of the fields that hold IDs, in what the cloud says of a resource."""
    if isinstance(live, Mapping):
        for key, value in live.items():
            if key not in USERS_DATA:
                yield from ids_in(value, key)
    elif isinstance(live, list):
        for item in live:
            yield from ids_in(item, field)
    elif isinstance(live, str) and (field in ID_FIELDS or field.endswith("_id")):
        yield live
