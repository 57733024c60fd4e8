# SPDX-License-Identifier: Apache-2.0
"""Find the resource of a parent stack that a name in a nested stack means."""

from __future__ import annotations

import contextlib
from typing import Iterator, NamedTuple

from heat.common import exception
from oslo_utils import uuidutils

from heat_fixes.heatlib import database, groups, retry
from heat_fixes.heatlib.classes import Resource, Stack, Template
from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import Name, Target, TemplateIndex
from heat_fixes.heatlib.templates.references import NETWORK, SUBNET, Location

REQUIRES = ["heat.engine.parent_rsrc:ParentResourceProxy._stack", *retry.neutron_methods("list_subnets")]


def above(stack: Stack) -> Iterator[tuple[Stack, str]]:
    """Yield each stack above this one, from the nearest, with its resource on the way down.

    They are in memory during validation and a dry run. Otherwise Heat loads them, without their resources.
    """
    stack = main_stack(stack)
    while stack.defn.parent_resource is not None:
        parent = stack.defn.parent_resource
        stack = parent._stack()
        yield stack, parent.name


def main_stack(stack: Stack) -> Stack:
    """Return a stack, or its owner if it is the backup into which the legacy engine moves what it replaces."""
    is_a_backup = stack.owner_id and stack.name.endswith("*")
    return Stack.load(stack.context, stack_id=stack.owner_id) if is_a_backup else stack


class Named(NamedTuple):
    """A resource of some stack, as the target of a name."""

    stack: Stack
    resource: str
    chosen_id: str | None = None  # a resource that is being replaced has several

    def physical_id(self) -> str | None:
        if self.chosen_id:
            return self.chosen_id
        if self.resource in self.stack.defn:
            proxy = self.stack.defn[self.resource]
            if proxy.action != proxy.INIT:
                return proxy.FnGetRefId()  # a dry run's prediction
        row = database.current_row(self.stack.id, self.resource, self.stack.t.id) if self.stack.id else None
        return row.physical_id if row else None


def meaning(resource: Resource, location: Location, name: Name) -> Named | None:
    """Return what a name means in the nearest stack above that has such a resource, if its own stack has none."""
    own = TemplateIndex.of(resource.stack)
    if own.resources_named(name.reference.kind, name.text):
        return None
    beside = set()
    if name.reference.kind == SUBNET:
        beside = own.targets(resource.name, NETWORK, within=references.positions(location))
    for stack, nested in above(resource.stack):
        if not _may_have_names(stack.t):
            continue
        index = TemplateIndex.of(stack)
        if nested not in index.resources:
            continue
        if index.resources_named(name.reference.kind, name.text):
            target = index.named_from_below(nested, name)
            if target is None:
                return None
            chosen_id = _matching_id(resource, location, name, Named(stack, target))
            return Named(stack, target, chosen_id) if chosen_id or _is_on(stack, index, target, beside) else None
        # During a rolling update, the members that it has yet to reach still have the old name.
        renamed = formerly(stack, name.reference.kind, name.text) if stack.status == stack.IN_PROGRESS else None
        if renamed and renamed in index.resources and not index.gives(nested, name):
            return Named(stack, renamed)
    return None


def formerly(stack: Stack, kind: str, text: str) -> str | None:
    """Return the resource that had a name before the running update of a convergence stack."""
    index = TemplateIndex.stored(stack, stack.prev_raw_template_id) if stack.convergence else None
    return index.named(kind, text) if index else None


def _matching_id(resource: Resource, location: Location, name: Name, named: Named) -> str | None:
    """Return which of a replaced network's or subnet's IDs goes with the subnet or network that is given beside it.

    During a rolling update, the members that it has yet to reach still have the old ID.
    """
    kind = name.reference.kind
    if kind not in (NETWORK, SUBNET) or named.stack.id is None:
        return None
    other_kind = SUBNET if kind == NETWORK else NETWORK
    beside = TemplateIndex.of(resource.stack).targets(resource.name, other_kind, references.positions(location) or None)
    given = [each.value for each in beside if uuidutils.is_uuid_like(each.value)]
    physical_ids = database.physical_ids(named.stack.id).get(named.resource, []) if given else []
    if len(physical_ids) < 2:
        return None
    subnet_ids = given if kind == NETWORK else physical_ids
    for subnet in retry.neutron(resource, "list_subnets", id=subnet_ids)["subnets"]:
        ids = {NETWORK: subnet["network_id"], SUBNET: subnet["id"]}
        if ids[kind] in physical_ids and ids[other_kind] in given:
            return ids[kind]
    return None


def _may_have_names(tmpl: Template) -> bool:
    """Look without parsing the template, which is slow for each member of a large group."""
    one_of_each_type = {}
    for name, snippet in (tmpl.t.get(tmpl.RESOURCES) or {}).items():
        properties = snippet.get(tmpl.RES_PROPERTIES) or {}
        if "name" in properties or not tmpl.functions.keys().isdisjoint(properties):
            one_of_each_type[str(snippet.get(tmpl.RES_TYPE))] = name
    for name in one_of_each_type.values():
        # A resource that a condition disables may have a type that does not exist.
        with contextlib.suppress(exception.StackValidationFailed):
            if groups.type_in(tmpl, name) in references.KINDS:
                return True
    return False


def _is_on(stack: Stack, index: TemplateIndex, subnet: str, beside: set[Target]) -> bool:
    """Return whether a subnet belongs to the network that is given beside it, further down."""
    if not beside:
        return True
    spellings = set()
    for network in index.targets(subnet, NETWORK):
        if network.resource:
            spellings.add(references.constant_at(index.properties(network.resource), "name"))
            spellings.add(Named(stack, network.resource).physical_id())
        else:
            spellings.add(network.value)
    return all(each.resource is None and each.value in spellings for each in beside)
