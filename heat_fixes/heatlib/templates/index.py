# SPDX-License-Identifier: Apache-2.0
"""Find the resource that each property of a template refers to, by get_resource or by name."""

from __future__ import annotations

import collections
import copy
import re
import weakref
from typing import Any, Callable, Iterable, Iterator, NamedTuple, TypeVar

from heat.common import exception
from oslo_config import cfg
from oslo_utils import strutils, uuidutils

from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Stack, StackDefinition, Template
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.templates import nesting, references
from heat_fixes.heatlib.templates.references import NETWORK, SUBNET, Location, Reference

T = TypeVar("T")


class Name(NamedTuple):
    """A name that a property gives in place of an ID."""

    reference: Reference
    text: str


class Target(NamedTuple):
    """What a property points at: a resource of the template, or else an opaque value."""

    resource: str | None
    value: str | None = None


def names_in(type_name: str | None, properties: Any) -> Iterator[tuple[Location, Name]]:
    for reference in references.REFERENCES.get(type_name or "", ()):
        for location, value in reference.find(properties):
            text = references.constant(value)
            # Heat looks up IDs first.
            if text and isinstance(text, str) and not uuidutils.is_uuid_like(text):
                yield location, Name(reference, text)


def reachable(start: T, successors: Callable[[T], Iterable[T]]) -> set[T]:
    seen, waiting = {start}, [start]
    while waiting:
        new = set(successors(waiting.pop())) - seen
        seen |= new
        waiting.extend(new)
    return seen


class TemplateIndex:
    """Answers are worked out on demand, since a convergence worker asks about one resource only."""

    def __init__(self, definition: StackDefinition, scope: tuple[str, ...] = ()) -> None:
        self.definition = definition
        self.scope = scope  # the way down from the index that `below` was first asked of
        self.resources = definition.enabled_rsrc_names()
        # (resource, named resource) for each name whose edge could be circular, or block a wait condition.
        self.circular: set[tuple[str, str]] = set()
        self._classes: dict[str, type] = {}
        self._below: dict[tuple[str, str], TemplateIndex | None] = {}
        self._candidates: dict[str, list[tuple[Location, Name, str]]] = {}

    @classmethod
    def of(cls, stack: Stack) -> TemplateIndex:
        """Return the index of the template that a stack has, or is being updated to."""
        indexes = _indexes(stack.defn)
        new_id = _next_template_id(stack)
        if new_id is None:
            return indexes.get(None) or cls.rebuild(stack)
        if new_id not in indexes:
            new = Template.load(stack.context, new_id)
            indexes[new_id] = cls(stack.defn.clone_with_new_template(new, stack.identifier()))
        return indexes[new_id]

    @classmethod
    def rebuild(cls, stack: Stack) -> TemplateIndex:
        """Index the stack's own template anew; the legacy engine edits it in place."""
        index = cls(weakref.proxy(stack.defn))
        _indexes(stack.defn)[None] = index
        return index

    @classmethod
    def stored(cls, stack: Stack, template_id: int | None) -> TemplateIndex | None:
        """Return the index of a template that a stack had before, if Heat still has it."""
        if template_id is None:
            return None
        try:
            old = Template.load(stack.context, template_id)
        except exception.NotFound:
            return None
        return cls(stack.defn.clone_with_new_template(old, stack.identifier(), clear_resource_data=True))

    def properties(self, resource: str) -> Any:
        return references.raw_properties(self.definition.resource_definition(resource))

    def known_properties(self, resource: str) -> Any:
        return nesting.known(self.properties(resource), self.scope) or {}

    def class_of(self, resource: str) -> type:
        if resource not in self._classes:
            written = self.definition.resource_definition(resource).resource_type
            self._classes[resource] = self.definition.env.get_class_to_instantiate(written, resource)
        return self._classes[resource]

    def type_of(self, resource: str) -> str | None:
        """Return the stock type, by the resolved class: a type mapped to a template is none."""
        cls = self.class_of(resource)
        # A retired type is a placeholder without properties, which creates nothing.
        return stock.type_of(cls) if getattr(cls, "properties_schema", None) else None

    def is_nested(self, resource: str) -> bool:
        return nesting.is_nested(self.class_of(resource))

    def below(self, resource: str, member: str = "0") -> TemplateIndex | None:
        """Return the index of a nested template, or of a group with one member. It is None if that cannot be read."""
        if not self.is_nested(resource) or len(self.scope) >= cfg.CONF.max_nested_stack_depth:
            return None
        if (resource, member) not in self._below:
            nested = nesting.nested_definition(self.definition, resource, self.known_properties(resource), member)
            self._below[resource, member] = None if nested is None else TemplateIndex(nested, (*self.scope, resource))
        return self._below[resource, member]

    def kind_of(self, resource: str) -> str | None:
        return references.KINDS.get(self.type_of(resource) or "")

    def named(self, kind: str, text: str) -> str | None:
        """Return the one resource of a kind that the stack creates under a name."""
        found = self.resources_named(kind, text)
        return found[0] if len(found) == 1 else None

    def resources_named(self, kind: str, text: str) -> list[str]:
        return [each for each in self._by_name.get(text, ()) if self.kind_of(each) == kind]

    def named_from_below(self, nested: str, name: Name) -> str | None:
        """Return the resource of this template that a name means, where it is given below a nested stack."""
        target = self.named(name.reference.kind, name.text)
        if target and self._may_wait(nested, target) and self._suits(nested, (), name.reference, target):
            return target
        return None

    def gives(self, resource: str, name: Name) -> bool:
        return any(name == given for _, given in self._names_given(resource))

    def own_names(self, resource: str) -> dict[Name, str]:
        """Return each name that a resource gives, itself or below it, and that means a resource of this template."""
        found = {}
        for location, name, target in self._candidates_of(resource):
            if self._may_wait(resource, target) and self._suits(resource, location, name.reference, target):
                found[name] = target
        return found

    def requirements(self, resource: str) -> set[str]:
        """Return the resource and all that it depends on, by reference or by name."""
        return reachable(resource, self._direct_requirements)

    def targets(self, resource: str, kind: str, within: Location | None = None) -> set[Target]:
        """Return what a resource's properties of one kind point at. `within` picks one list item."""
        found = set()
        for reference in references.REFERENCES.get(self.type_of(resource) or "", ()):
            if reference.kind != kind:
                continue
            for location, value in reference.find(self.properties(resource)):
                place = references.positions(location)
                if within is None or within[: len(place)] == place:
                    found |= self._targets_of(resource, reference, value)
        return found

    def _targets_of(self, resource: str, reference: Reference, value: Any) -> set[Target]:
        required = references.depends_on(value)
        if required:
            own = {Target(each) for each in required if self.kind_of(each) == reference.kind}
            return own or {Target(None, repr(copy.deepcopy(value)))}  # a copy of a function is its source
        text = references.constant(value)
        for location, name, target in self._candidates_of(resource):
            if name == (reference, text) and self._may_wait(resource, target):
                if self._suits(resource, location, reference, target):
                    return {Target(target)}
        return {Target(None, str(text))} if text else set()

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = collections.defaultdict(list)
        for resource in self.resources:
            properties = self.properties(resource)
            text = references.constant_at(properties, "name")
            if isinstance(text, (str, int)) and not self.definition.resource_definition(resource).external_id():
                if not any(references.values_at(properties, "user")):  # a key pair for somebody else
                    by_name[str(text)].append(resource)
        return by_name

    def _candidates_of(self, resource: str) -> list[tuple[Location, Name, str]]:
        if resource not in self._candidates:
            self._candidates[resource] = list(self._find_candidates(resource))
        return self._candidates[resource]

    def _find_candidates(self, resource: str) -> Iterator[tuple[Location, Name, str]]:
        """Yield each name that a resource gives with the resource that has it, before the rule's exceptions."""
        if self.is_nested(resource) and not self._nameable:
            return  # reading nested templates is slow, and most stacks have nothing that they could name
        for location, name in self._names_given(resource):
            target = self.named(name.reference.kind, name.text)
            if target:
                yield location, name, target

    @cached_property
    def _nameable(self) -> list[str]:
        return [text for text, resources in self._by_name.items() if any(map(self.kind_of, resources))]

    @cached_property
    def _numbers(self) -> set[str]:
        """Return the members of a ResourceGroup that are worth reading: only these can build a name from %index%."""
        numbers = {"0"}
        for digits in re.findall("[0-9]+", " ".join(self._nameable)):
            numbers.add(str(int(digits)))
        return numbers

    def _names_given(self, resource: str, members: set[str] | None = None) -> list[tuple[Location, Name]]:
        if self.definition.resource_definition(resource).external_id():
            return []
        if not self.is_nested(resource):
            return list(names_in(self.type_of(resource), self.properties(resource)))
        members = members or self._numbers
        worth_reading = members if self.type_of(resource) == nesting.RESOURCE_GROUP else {"0"}
        names: set[Name] = set()
        for member in worth_reading:
            nested = self.below(resource, member)
            if nested:
                names |= nested._foreign_names(members)
        return [((), name) for name in sorted(names, key=lambda each: (each.text, each.reference.path))]

    def _foreign_names(self, members: set[str]) -> set[Name]:
        foreign = set()
        for resource in self.resources:
            for _, name in self._names_given(resource, members):
                if not self.resources_named(name.reference.kind, name.text):
                    foreign.add(name)
        return foreign

    def _direct_requirements(self, resource: str) -> set[str]:
        written = self.definition.resource_definition(resource).required_resource_names()
        return (written & self.resources) | {target for _, _, target in self._candidates_of(resource)}

    def _may_wait(self, resource: str, target: str) -> bool:
        return (resource, target) not in self.circular and resource not in self.requirements(target)

    def _suits(self, resource: str, location: Location, reference: Reference, target: str) -> bool:
        if reference.kind == NETWORK:
            return not reference.external or self._is_external(target)
        if reference.kind != SUBNET:
            return True
        networks = self.targets(target, NETWORK)
        beside = self.targets(resource, NETWORK, within=references.positions(location))
        if beside:
            return beside == networks
        return not reference.external or any(each.resource and self._is_external(each.resource) for each in networks)

    def _is_external(self, network: str) -> bool:
        properties = self.properties(network)
        as_property = references.constant_at(properties, "router_external")
        as_value_spec = references.constant_at(properties, "value_specs", "router:external")
        return strutils.bool_from_string(as_property) or strutils.bool_from_string(as_value_spec)


def _indexes(definition: StackDefinition) -> dict[int | None, TemplateIndex]:
    """Return the indexes that live as long as a definition: its own, and that of the template it is updated to."""
    return vars(definition).setdefault("heat_fixes_indexes", {})


def _next_template_id(stack: Stack) -> int | None:
    """While a legacy stack is updated, its own template is a mix of old and new, and its "previous" one is the new."""
    if stack.convergence or stack.status != stack.IN_PROGRESS:
        return None
    return stack.prev_raw_template_id if stack.action in (stack.UPDATE, stack.ROLLBACK, stack.RESTORE) else None
