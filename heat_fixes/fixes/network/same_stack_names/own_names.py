# SPDX-License-Identifier: Apache-2.0
"""Find the names in a resource's properties that mean a resource of its own stacks, and their IDs."""

from __future__ import annotations

import copy
from typing import Any, Iterator, Mapping

from heat.engine import function

from heat_fixes.fixes.network.same_stack_names.name_history import GONE, NameHistory
from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Resource, ResourceDefinition
from heat_fixes.heatlib.templates import ancestors, references
from heat_fixes.heatlib.templates.index import Name, TemplateIndex, names_in
from heat_fixes.heatlib.templates.references import Location, Reference


def given_by(resource: Resource) -> set[Name]:
    return {*_beside(resource), *_above(resource)}


def written_in(resource: Resource, definition: ResourceDefinition) -> set[Name]:
    return {name for _, name in _names(resource, references.raw_properties(definition))}


def ids(resource: Resource) -> dict[Name, str]:
    found = {}
    for name, named in _above(resource).items():
        found[name] = named.physical_id()
    definition = resource.stack.defn
    for name, target in _beside(resource).items():
        # A resource that the graph did not put first has no data here, and its name is looked up as on stock Heat.
        if target in definition and definition[target].action != resource.INIT:
            found[name] = definition[target].FnGetRefId()
    return {name: physical_id for name, physical_id in found.items() if physical_id}


def stored_ids(resource: Resource) -> dict[Name, str]:
    """Return the IDs for a delete, which has no data about the other resources."""
    history = NameHistory(resource)
    found = {}
    for _, name in _names(resource, references.raw_properties(resource.frozen_definition())):
        meant = history.meant(name.reference.kind, name.text)
        if meant is None:  # what it named may have been renamed
            in_use = history.in_use(name.reference.kind)
            meant = in_use[0] if len(in_use) == 1 else None
        if meant and meant in history.created_by_stack:
            found[name] = meant
    return found


def ids_across_update(
    resource: Resource, after: ResourceDefinition, before: ResourceDefinition
) -> tuple[dict[Name, str], ResourceDefinition]:
    """Return the IDs for the new names, and the old definition with IDs in place of the old ones."""
    new_ids = ids(resource)
    new = references.raw_properties(after)
    still_given = {name for _, name in _names(resource, new)}
    history = NameHistory(resource)
    stored = copy.deepcopy(references.raw_properties(before))
    is_rewritten = False
    for location, name in list(_names(resource, stored)):
        if name in still_given and name not in new_ids:
            continue
        successor = new_ids.get(name) or _id_at(new, name.reference, location, new_ids)
        meant = _meant(resource, history, name, successor, successor in new_ids.values())
        if not meant:
            continue
        if name in new_ids and meant not in (successor, GONE, *history.created_by_stack):
            new_ids[name] = meant  # it meant something outside the stack so far, and goes on meaning that
        _put(stored, location, meant)
        is_rewritten = True
    if is_rewritten:
        before = before.freeze(properties=stored)
    return new_ids, before


def _names(resource: Resource, properties: Any) -> Iterator[tuple[Location, Name]]:
    return names_in(stock.type_of(type(resource)), properties)


def _beside(resource: Resource) -> dict[Name, str]:
    index = TemplateIndex.of(resource.stack)
    return index.own_names(resource.name) if resource.name in index.resources else {}


def _above(resource: Resource) -> dict[Name, ancestors.Named]:
    index = TemplateIndex.of(resource.stack)
    if resource.stack.defn.parent_resource is None or resource.name not in index.resources:
        return {}
    found = {}
    for location, name in _names(resource, index.properties(resource.name)):
        named = ancestors.meaning(resource, location, name)
        if named:
            found[name] = named
    return found


def _meant(resource: Resource, history: NameHistory, name: Name, successor: str | None, is_own_now: bool) -> str | None:
    """Return the ID behind a stored name. One that never had to do with the stack's own resources is left alone."""
    is_own = is_own_now or history.was_own(name)
    if not is_own and resource.stack.convergence:
        return None
    if not is_own and set(history.created_by_stack) <= {resource.resource_id}:
        return None  # there is nothing that it could have meant, so the cloud need not be asked
    meant = history.meant(name.reference.kind, name.text, successor)
    # The legacy engine keeps no old template, so only the ID can tell whose the name was.
    return meant if is_own or meant in history.created_by_stack else None


def _id_at(properties: Any, reference: Reference, location: Location, own_ids: Mapping[Name, str]) -> str | None:
    """Return what the new properties have in the place of a stored name."""
    for place, value in reference.find(properties):
        if references.positions(place) == references.positions(location):
            given = function.resolve(value)
            return own_ids.get(Name(reference, given), given) if isinstance(given, str) else None
    return None


def _put(properties: Any, location: Location, value: str) -> None:
    *above, last = location
    for step in above:
        properties = properties[step]
    properties[last] = value
