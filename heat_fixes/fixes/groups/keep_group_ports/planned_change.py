# SPDX-License-Identifier: Apache-2.0
"""Read from the new templates what the running update will do to a stored resource."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence

from heat_fixes.fixes.groups.keep_group_ports import decision
from heat_fixes.heatlib import database, groups
from heat_fixes.heatlib.classes import Port, Resource, Row
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.ports.given_ports import HOLDING_PROPERTIES, ports_in
from heat_fixes.heatlib.templates import ancestors, nesting, references
from heat_fixes.heatlib.templates.index import TemplateIndex

UNHEALTHY = ("CHECK", "FAILED")


def spellings(index: TemplateIndex, port: str) -> set[str]:
    """Return the placeholders for a port's ID, and its name, as other resources' properties may have them."""
    found = {nesting.placeholder({function: port}, index.scope) for function in ("get_resource", "Ref")}
    name = references.constant_at(index.properties(port), "name")
    if name:
        found.add(name)
    return found


def future_holders(index: TemplateIndex, port: set[str]) -> Iterator[type]:
    """Yield the class of each resource that is given a port, by ID or by name, at any depth."""
    for name in index.resources:
        properties = index.known_properties(name)
        if port & ports_in(properties, index.type_of(name)):
            yield index.class_of(name)
        nested = index.below(name) if port.intersection(references.strings_in(properties)) else None
        if nested:
            yield from future_holders(nested, port)


class PlannedChange:
    """What the update does to a row, as seen by another resource of the same top stack that is being updated.

    Heat updates from the top down. So the nearest stack above both already has its new template, and the
    templates below it follow from that.
    """

    def __init__(self, viewer: Resource, row: Row) -> None:
        stack = self.stack = viewer.stack
        self.row = row
        path: tuple[str, ...] = ()
        paths = {stack.id: (stack, path)}
        for parent, name in ancestors.above(stack):
            path = (name, *path)
            paths[parent.id] = (parent, path)
        self.rows = [row]  # from the common stack down to the resource
        # No resource owns the stack into which the legacy engine moves what it has replaced.
        self._is_orphan = False
        while self.rows[0].stack_id not in paths:
            owner = database.resource_with_id(viewer.root_stack_id, self.rows[0].stack_id)
            if owner is None:
                self._is_orphan = True
                break
            self.rows.insert(0, owner)
        self.common, self._path_to_stack = paths[stack.id if self._is_orphan else self.rows[0].stack_id]

    @cached_property
    def stored(self) -> Mapping[str, Any]:
        return database.properties_of(self.row)

    @property
    def kind(self) -> str:
        """A row does not say its type, but its properties do."""
        if "flavor" in self.stored:
            return decision.NOVA_SERVER
        return decision.EC2_INSTANCE if "InstanceType" in self.stored else decision.NO_SERVER

    @cached_property
    def leaves(self) -> bool:
        """Whether the update is known to delete or replace the resource, or a stack above it."""
        return any(row.replaced_by for row in self.rows) or self._is_dropped

    @property
    def replacement_abandoned(self) -> bool:
        """Whether the update goes back to the resource, although Heat had begun to replace it, or a stack above it."""
        replaced = [row for row in self.rows if row.replaced_by]
        return bool(replaced) and all(map(self._is_preferred_to_its_replacement, replaced)) and not self._is_dropped

    @property
    def expects_its_ports(self) -> bool:
        """Whether the server stays, and Heat will not attach its ports to it again."""
        if not self.leaves:
            return True
        # Heat does so only for a replaced Nova server, and only if that server's own stack is rolled back.
        stack = database.stack_row(self.row.stack_id)
        if self.row.replaced_by and self.kind == decision.NOVA_SERVER and stack and stack.action == "ROLLBACK":
            return False
        return self.replacement_abandoned

    def _is_preferred_to_its_replacement(self, row: Row) -> bool:
        """Heat prefers a row of the template that it rolls back to, and any row to one that has failed or is going."""
        replacement = database.resource_row(row.replaced_by)
        if replacement is None or replacement.action == "DELETE" or replacement.status == "FAILED":
            return True
        return bool(row.current_template_id == self.common.t.id)

    @cached_property
    def _is_dropped(self) -> bool:
        if self._is_orphan or any(map(_is_deleted_or_unhealthy, self.rows)):
            return True
        index = TemplateIndex.of(self.common)
        for row, inner in zip(self.rows, self.rows[1:]):
            if row.name not in index.resources or index.type_of(row.name) in HOLDING_PROPERTIES:
                return True
            below = index.below(row.name, inner.name)
            if below is None:
                return False
            index = below
        return self.row.name not in index.resources or not _is_same_type(index, self.row.name, self.stored)

    @cached_property
    def index(self) -> TemplateIndex | None:
        """The index of the new template that has the resource, if it stays and that can be read."""
        return None if self.leaves else self._index_at([row.name for row in self.rows])

    @property
    def new_ports(self) -> set[str]:
        return _held(self.index, self.row.name)

    def ports_of(self, name: str) -> set[str]:
        """Return the new ports of a resource in the viewer's stack, spelt as in `new_ports`."""
        return _held(self._index_at([*self._path_to_stack, name]), name)

    def keeps(self, port: Port) -> bool:
        """Return whether the resource stays, and is still given a port."""
        if self.common is self.stack:
            return bool(self.new_ports & spellings(TemplateIndex.of(self.stack), port.name))
        # The port reaches it through an output, which cannot be traced.
        stored_ports = ports_in(self.stored, *HOLDING_PROPERTIES)
        return self.index is not None and len(self.new_ports) >= len(stored_ports)

    def is_unchanged(self, port: Port) -> bool:
        """Return whether the resource keeps a port, and has no other cause to be updated or replaced."""
        if self.index is None or self.row.status != "COMPLETE" or not self.keeps(port):
            return False
        return self._matches(self.index.known_properties(self.row.name), self.stored, port.resource_id)

    def _matches(self, new: Any, old: Any, port_id: str) -> bool:
        if isinstance(new, Mapping) and isinstance(old, Mapping):
            return all(self._matches(new.get(key), old.get(key), port_id) for key in {*new, *old})
        if isinstance(new, list) and isinstance(old, list):
            return len(new) == len(old) and all(self._matches(one, other, port_id) for one, other in zip(new, old))
        if nesting.is_placeholder(new):
            return old == port_id or self._neighbours_are_unchanged
        return bool(new == old)

    @cached_property
    def _neighbours_are_unchanged(self) -> bool:
        """Whether the other resources will give the values that they gave before."""
        for row in self.rows:
            for neighbour in database.resources_of(row.stack_id):
                if (neighbour.action, neighbour.status) == UNHEALTHY or neighbour.replaced_by:
                    return False
        if not self.common.convergence:  # the legacy engine keeps no old template
            return True
        index = TemplateIndex.stored(self.common, self.rows[0].current_template_id)
        if index is None:
            return False
        old = index.definition.t
        return old.t == self.common.t.t and groups.same_surroundings(old, self.common.t)

    def _index_at(self, path: Sequence[str]) -> TemplateIndex | None:
        index: TemplateIndex | None = TemplateIndex.of(self.common)
        for name, inner in zip(path, path[1:]):
            index = index.below(name, inner) if index and name in index.resources else None
        return index if index and path[-1] in index.resources else None


def _held(index: TemplateIndex | None, name: str) -> set[str]:
    return ports_in(index.known_properties(name), index.type_of(name)) if index else set()


def _is_deleted_or_unhealthy(row: Row) -> bool:
    if row.action == "DELETE":
        return True
    if (row.action, row.status) != UNHEALTHY:
        return False
    # Where a check has found a fault inside a nested stack, Heat replaces only what is faulty.
    nested = database.stack_row(row.physical_id)
    return nested is None or (nested.action, nested.status) != UNHEALTHY


def _is_same_type(index: TemplateIndex, name: str, stored: Mapping[str, Any]) -> bool:
    """A row does not say its type. Of the types that hold ports, each has properties that the others lack."""
    if index.is_nested(name):
        return False
    return set(stored) <= set(getattr(index.class_of(name), "properties_schema", ()))
