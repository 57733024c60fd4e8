# SPDX-License-Identifier: Apache-2.0
"""Find the ID that a stored name led to.

Heat stores a name as it was written, and the package stores nothing. So when a name has since
been moved to another resource, or become ambiguous, the cloud has to tell what it meant.
"""

from __future__ import annotations

import re
from typing import Any, Dict, Iterator, List, Mapping, Tuple

from heat_fixes import runs
from heat_fixes.heatlib import database, removal, retry
from heat_fixes.heatlib.classes import Resource, Row, Stack
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.templates import ancestors
from heat_fixes.heatlib.templates.index import Name, TemplateIndex
from heat_fixes.heatlib.templates.references import FLAVOR, IMAGE, KEY_PAIR, PORT

REQUIRES = [
    "glanceclient.v2.images:Controller.list",
    "heat.common.context:RequestContext.cache",
    *retry.neutron_methods("list_networks", "list_ports", "list_routers", "list_security_groups", "list_subnets"),
]
# The fields of Neutron and Nova that refer to something, besides those that end in _id.
ID_FIELDS = {"id", "security_groups", "ingress", "egress", "logical_source_port", "logical_destination_port"}
USERS_DATA = {"metadata", "binding:profile"}
GONE = "00000000-0000-0000-0000-000000000000"  # stands for the ID of a port that a failed update has deleted


class _IdsByName(Dict[Tuple[str, str], List[str]]):
    """What the cloud has said during one request: the IDs for each kind and name."""


class NameHistory:
    """What one resource's names have meant."""

    def __init__(self, resource: Resource) -> None:
        self.resource = resource

    def meant(self, kind: str, text: str, successor: str | None = None) -> str | None:
        """Return the ID behind a stored name, if known. The successor is what the same property now points at.

        The name may have led to anything that has it now, to what the successor replaces, which somebody may have
        renamed, or to a resource that the update drops. The cloud shows which of those the resource uses.
        """
        if kind in (FLAVOR, KEY_PAIR):
            return None  # their names are unique and cannot be changed
        with_name = self._ids_with_name(kind, text)
        candidates = [*with_name, *self._predecessors(successor), *self._dropped_with_name(kind, text)]
        # Neutron deletes no other kind while it is in use.
        is_too_new = kind == PORT and self._is_newer_than_the_resource(successor)
        if candidates == [successor] and not is_too_new:
            return successor  # the usual case, in which there is no need to ask what is in use
        for candidate in [*candidates, successor]:
            if candidate and candidate in self._ids_in_use:
                return candidate
        # The cloud does not show it for every type. The stack's own resource is the oldest that has the name.
        oldest = next((each for each in self.created_by_stack if each in with_name), None)
        return GONE if is_too_new and oldest == successor else oldest

    def in_use(self, kind: str) -> list[str]:
        """Return what the resource uses of one kind, among all that its stacks have made, whatever its name is now."""
        ids = sorted(self._ids_in_use.intersection(self.created_by_stack))
        return self._ask_neutron(kind, id=ids) if ids and kind not in (FLAVOR, IMAGE, KEY_PAIR) else []

    def was_own(self, name: Name) -> bool:
        """Return whether the templates from before this update had a resource of that name."""
        return any(self._formerly_named(stack, name.reference.kind, name.text) for stack in self._stacks)

    def name_exists_outside(self, kind: str, text: str) -> bool:
        if kind in (FLAVOR, KEY_PAIR):
            return False  # with one, the stack could not make its own
        return any(each not in self.created_by_stack for each in self._ids_with_name(kind, text))

    @cached_property
    def created_by_stack(self) -> list[str]:
        """Return the IDs of all that the resource's stack has made, and the stacks above it."""
        found = []
        for by_name in self._physical_ids:
            for ids in by_name.values():
                found += ids
        return found

    @cached_property
    def _stacks(self) -> list[Stack]:
        above = [stack for stack, _ in ancestors.above(self.resource.stack)]
        return [self.resource.stack, *above]

    @cached_property
    def _physical_ids(self) -> list[dict[str, list[str]]]:
        return [database.physical_ids(database.id_of(stack)) for stack in self._stacks]

    def _is_newer_than_the_resource(self, physical_id: str | None) -> bool:
        resource = self.resource
        is_stored = physical_id and resource.root_stack_id and runs.is_real(resource.stack)
        row = database.resource_with_id(resource.root_stack_id, str(physical_id)) if is_stored else None
        if row is None or row.created_at <= (resource.updated_time or resource.created_time).replace(tzinfo=None):
            return False
        # Rows that were made together can be a second apart. For an `entity`, the cloud shows what it uses.
        return bool(resource.entity) or row.name in database.added_by_last_update(row.stack_id)

    def _predecessors(self, successor: str | None) -> list[str]:
        if successor == runs.UNKNOWN:
            return self.created_by_stack  # a dry run's replacement, which differs from whatever is in use
        if not runs.is_real(self.resource.stack):
            return []
        for by_name in self._physical_ids:
            for ids in by_name.values():
                if successor in ids:
                    return [each for each in ids if each != successor]
        return []

    def _dropped_with_name(self, kind: str, text: str) -> list[str]:
        """Return the IDs of the resources that had a name, and that the running update drops or renames."""
        if kind == IMAGE or not runs.is_real(self.resource.stack):
            return []  # a server outlives its image
        ids = [row.physical_id for row in self._dropped if database.properties_of(row).get("name") == text]
        return self._ask_neutron(kind, id=ids) if ids else []  # a row has the name, and Neutron knows its kind

    @cached_property
    def _dropped(self) -> list[Row]:
        stacks = zip(self._stacks, self._physical_ids)
        names = [(stack, name) for stack, by_name in stacks for name in removal.dropped_among(stack, by_name)]
        found = [database.current_row(stack.id, name, stack.t.id) for stack, name in names]
        return [row for row in found if row]

    def _formerly_named(self, stack: Stack, kind: str, text: str) -> str | None:
        if stack is not self.resource.stack:
            return ancestors.formerly(stack, kind, text)
        index = TemplateIndex.stored(stack, self.resource.current_template_id)
        return index.named(kind, text) if index else None

    def _ids_with_name(self, kind: str, text: str) -> list[str]:
        if runs.is_real(self.resource.stack):
            return self._look_up_name(kind, text)
        # A dry run asks for every resource, and changes nothing meanwhile.
        known = self.resource.context.cache(_IdsByName)
        if (kind, text) not in known:
            known[kind, text] = self._look_up_name(kind, text)
        return known[kind, text]

    def _look_up_name(self, kind: str, text: str) -> list[str]:
        if kind != IMAGE:
            return self._ask_neutron(kind, name=text)
        images = self.resource.client("glance").images
        found = retry.find(self.resource.client_plugin("glance"), lambda: list(images.list(filters={"name": text})))
        return [each["id"] for each in found]

    def _ask_neutron(self, kind: str, **query: Any) -> list[str]:
        found = retry.neutron(self.resource, f"list_{kind}s", fields="id", **query)[f"{kind}s"]
        return [each["id"] for each in found]

    @cached_property
    def _ids_in_use(self) -> set[str]:
        resource = self.resource
        if not resource.resource_id:
            return set()
        # What has no ID of its own gets one from Heat, such as ROUTER:subnet_id=SUBNET.
        found = set(re.split("[:=]", resource.resource_id))
        # A server's networks and a floating IP's subnet show only on their ports.
        found.update(ids_in(retry.neutron(resource, "list_ports", device_id=resource.resource_id)))
        if resource.entity:
            found.update(ids_in(retry.find(resource.client_plugin(), resource.FnGetAtt, resource.SHOW)))
        return found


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
