# SPDX-License-Identifier: Apache-2.0
"""What the running update will do to a resource that holds a port, read from the new templates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator, Mapping, Sequence

from heat_fixes.compat import cached_property
from heat_fixes.helpers import ancestors, database, groups, nesting, references
from heat_fixes.helpers.given_ports import HOLDING_PROPERTIES, ports_in
from heat_fixes.helpers.template_index import TemplateIndex

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Port, Row, Stack

REQUIRES = [ancestors]
UNHEALTHY = ("CHECK", "FAILED")


def spellings(index: TemplateIndex, port: str) -> set[str]:
    """Return what a port looks like in the known properties of the resources beside it and below them."""
    found = {nesting.stand_in({function: port}, index.scope) for function in ("get_resource", "Ref")}
    name = references.constant_at(index.properties(port), "name")
    if name:
        found.add(name)
    return found


def future_holders(index: TemplateIndex, port: set[str]) -> Iterator[type]:
    """Yield the class of each resource that is given a port, by one of its spellings, at any depth."""
    for name in index.resources:
        properties = index.known_properties(name)
        if port & ports_in(properties, index.type_of(name)):
            yield index.class_of(name)
        nested = index.below(name) if port.intersection(references.strings_in(properties)) else None
        if nested:
            yield from future_holders(nested, port)


class Outlook:
    """The future of a stored resource, seen from any stack of the same tree that is being updated.

    Heat updates from the top down. So the nearest stack above both already has its new template, and the
    templates below it follow from that.
    """

    def __init__(self, stack: Stack, row: Row, root_stack_id: str) -> None:
        self.stack, self.row = stack, row
        way: tuple[str, ...] = ()
        lineage = {stack.id: (stack, way)}
        for parent, name in ancestors.above(stack):
            way = (name, *way)
            lineage[parent.id] = (parent, way)
        self.rows = [row]  # from the common stack down to the resource
        # No resource owns the stack into which the legacy engine moves what it has replaced.
        self._is_orphan = False
        while self.rows[0].stack_id not in lineage:
            owner = database.resource_with_id(root_stack_id, self.rows[0].stack_id)
            if owner is None:
                self._is_orphan = True
                break
            self.rows.insert(0, owner)
        self.common, self._way_back = lineage[stack.id if self._is_orphan else self.rows[0].stack_id]

    @cached_property
    def stored(self) -> Mapping[str, Any]:
        return database.properties_of(self.row)

    @cached_property
    def leaves(self) -> bool:
        """Whether the update is known to delete or replace the resource, or a stack above it."""
        return any(row.replaced_by for row in self.rows) or self._is_unwanted

    @property
    def is_taken_up_again(self) -> bool:
        """Whether the update goes back to the resource, although Heat had begun to replace it, or a stack above it."""
        replaced = [row for row in self.rows if row.replaced_by]
        return bool(replaced) and all(map(self._outranks_its_replacement, replaced)) and not self._is_unwanted

    def _outranks_its_replacement(self, row: Row) -> bool:
        """Heat prefers a row of the template that it rolls back to, and any row to one that has failed or is going."""
        replacement = database.resource_row(row.replaced_by)
        if replacement is None or replacement.action == "DELETE" or replacement.status == "FAILED":
            return True
        return bool(row.current_template_id == self.common.t.id)

    @cached_property
    def _is_unwanted(self) -> bool:
        if self._is_orphan or any(map(_is_on_its_way_out, self.rows)):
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
        """Return the new ports of a resource in the stack that is looking, spelt as in `new_ports`."""
        return _held(self._index_at([*self._way_back, name]), name)

    def keeps(self, port: Port) -> bool:
        """Return whether the resource stays, and is still given a port."""
        if self.common is self.stack:
            return bool(self.new_ports & spellings(TemplateIndex.of(self.stack), port.name))
        # The port reaches it through an output, which cannot be traced.
        stored_ports = ports_in(self.stored, *HOLDING_PROPERTIES)
        return self.index is not None and len(self.new_ports) >= len(stored_ports)

    def is_untouched(self, port: Port) -> bool:
        """Return whether the resource keeps a port, and has no other cause to be updated or replaced."""
        if self.index is None or self.row.status != "COMPLETE" or not self.keeps(port):
            return False
        return self._matches(self.index.known_properties(self.row.name), self.stored, port.resource_id)

    def _matches(self, new: Any, old: Any, port_id: str) -> bool:
        if isinstance(new, Mapping) and isinstance(old, Mapping):
            return all(self._matches(new.get(key), old.get(key), port_id) for key in {*new, *old})
        if isinstance(new, list) and isinstance(old, list):
            return len(new) == len(old) and all(self._matches(one, other, port_id) for one, other in zip(new, old))
        if nesting.is_stand_in(new):
            return old == port_id or self._is_quiet
        return bool(new == old)

    @cached_property
    def _is_quiet(self) -> bool:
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

    def _index_at(self, way: Sequence[str]) -> TemplateIndex | None:
        index: TemplateIndex | None = TemplateIndex.of(self.common)
        for name, inner in zip(way, way[1:]):
            index = index.below(name, inner) if index and name in index.resources else None
        return index if index and way[-1] in index.resources else None


def _held(index: TemplateIndex | None, name: str) -> set[str]:
    return ports_in(index.known_properties(name), index.type_of(name)) if index else set()


def _is_on_its_way_out(row: Row) -> bool:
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
