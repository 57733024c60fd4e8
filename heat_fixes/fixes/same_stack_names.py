"""What a stack creates can be named by its name.

Symptom: "Unable to find network with name or id 'public_net'", though the same stack creates it.
Cause: constraints ask the cloud during validation, before the resource exists, and a name orders nothing.
Upstream: review 565639, abandoned, dropped the constraint.

Such a name gets an edge in the graph, passes the constraint, and is translated to the ID of the
stack's own resource. A name in a nested stack or a group's member reaches up in the same way.
Heat still stores the name, so neither installing nor removing looks like a change.
"""

from __future__ import annotations

import copy
import functools
import operator
from typing import Any, Callable, Collection, Mapping, Sequence

from heat.engine import constraints, function, translation

from heat_fixes import Fix, FixLog, stock
from heat_fixes.helpers import ancestors, ordering, patience, references, traversal
from heat_fixes.helpers.name_history import NameHistory
from heat_fixes.helpers.template_index import Name, TemplateIndex, names_in, reachable

LOG = FixLog("same_stack_names")


class KnowsOwnNames(ordering.StoresEdges):
    _ids: Mapping[Name, str] = {}  # filled as a create or an update starts

    def validate_template(self) -> Any:
        with LOG.guard(self):
            _exempt(self.properties, _own_names(self))
        return super().validate_template()

    def reparse(self, client_resolve: bool = True) -> None:
        if client_resolve and self.action == self.INIT:
            with LOG.guard(self):
                self._ids = _own_ids(self)
                _log_use(self, self._ids)
        super().reparse(client_resolve)

    def _prepare_update_props(self, after: Any, before: Any) -> Any:
        with LOG.guard(self):
            self._ids, before = _ids_across_update(self, after, before)
        return super()._prepare_update_props(after, before)

    def translation_rules(self, properties: Any) -> Any:
        rules = super().translation_rules(properties)
        if self._ids:
            with LOG.guard(self):
                return _with_own_ids(rules or [], properties, self._ids)
        return rules

    def translate_properties(self, properties: Any, *args: Any, **kwargs: Any) -> None:
        super().translate_properties(properties, *args, **kwargs)
        if self._ids:
            with LOG.guard(self):
                _exempt(properties, self._ids)  # a deprecated spelling is checked before it is translated


class Server(KnowsOwnNames):
    def _validate_image_flavor(self, image: str, flavor: str) -> None:
        with LOG.guard(self):
            if any(name.reference.path in ("image", "flavor") for name in _own_names(self)):
                return  # it would judge a namesake; Nova checks the real ones
        super()._validate_image_flavor(image, flavor)


class DeletesById(KnowsOwnNames):
    """For the types that need the ID of what they name in order to be deleted."""

    def delete(self) -> Any:
        with LOG.guard(self):
            history = NameHistory(self)
            stored = references.raw_properties(self.frozen_definition())
            meant = {name: history.meant(name.reference.kind, name.text) for _, name in _names(self, stored)}
            self._ids = {name: found for name, found in meant.items() if found and found in history.created_by_stack}
        return super().delete()


def add_edges(original: Callable[..., None], stack: Any, deps: Any, *args: Any, **kwargs: Any) -> None:
    original(stack, deps, *args, **kwargs)
    with LOG.guard(stack):
        index = TemplateIndex.rebuild(stack)
        members = [stack[name] for name in _members(index)]
        given = [(member, *each) for member in members for each in index.own_names(member.name).items()]
        for member, name, target in given:
            if _could_block(index, deps, member, name, stack[target]):
                index.circular.add((member.name, target))
            else:
                ordering.add_edge(deps, member, stack[target])
        if given:  # Heat finds its implicit edges by comparing values, and a name equals no get_resource
            ordering.add_prerequisites(LOG, stack, deps, index, members)


def _members(index: TemplateIndex) -> list[str]:
    """Return the resources that can give a name: themselves, or in a nested stack."""
    members = []
    for name in sorted(index.resources):
        if issubclass(index.class_of(name), KnowsOwnNames) or (index.is_nested(name) and index.own_names(name)):
            members.append(name)
    return members


def _edges(index: TemplateIndex) -> set[ordering.Edge]:
    members = _members(index)
    named = {(member, target) for member in members for target in index.own_names(member).values()}
    return named and named | ordering.Prerequisites(index).edges(members)


def _could_block(index: TemplateIndex, graph: Any, member: Any, name: Name, target: Any) -> bool:
    behind = reachable(target, graph.requires)
    if member in behind:
        return True
    # Without a namesake outside, the member cannot exist before its target, so neither can its guest.
    if ordering.waits_for_a_guest(index, behind - reachable(member, graph.requires)):
        return NameHistory(member).has_namesake_outside(name.reference.kind, name.text)
    return False


def _names(resource: Any, properties: Any) -> list[tuple[references.Trail, Name]]:
    return list(names_in(stock.type_of(type(resource)), properties))


def _own_names(resource: Any) -> set[Name]:
    return {*_names_beside(resource), *_names_above(resource)}


def _names_beside(resource: Any) -> dict[Name, str]:
    index = TemplateIndex.of(resource.stack)
    return index.own_names(resource.name) if resource.name in index.resources else {}


def _names_above(resource: Any) -> dict[Name, ancestors.Named]:
    index = TemplateIndex.of(resource.stack)
    if resource.stack.defn.parent_resource is None or resource.name not in index.resources:
        return {}
    given = _names(resource, index.properties(resource.name))
    meanings = {name: ancestors.meaning(resource, trail, name) for trail, name in given}
    return {name: named for name, named in meanings.items() if named}


def _own_ids(resource: Any) -> dict[Name, str]:
    definition = resource.stack.defn
    ids = {name: named.physical_id() for name, named in _names_above(resource).items()}
    for name, target in _names_beside(resource).items():
        # A resource that the graph did not put first has no data here, and its name keeps stock's meaning.
        if target in definition and definition[target].action != resource.INIT:
            ids[name] = definition[target].FnGetRefId()
    return {name: found for name, found in ids.items() if found}


def _ids_across_update(resource: Any, after: Any, before: Any) -> tuple[dict[Name, str], Any]:
    """Return the IDs for the new names, and the old definition with IDs in place of the old ones."""
    ids, new = _own_ids(resource), references.raw_properties(after)
    still_given = {name for _, name in _names(resource, new)}
    history, stored = NameHistory(resource), copy.deepcopy(references.raw_properties(before))
    rewritten = False
    for trail, name in _names(resource, stored):
        if name in still_given and name not in ids:
            continue
        successor = ids.get(name) or _id_at(new, name.reference, trail, ids)
        meant = _meant(resource, history, name, successor, successor in ids.values())
        if meant and name in ids and meant != successor and meant not in history.created_by_stack:
            ids[name] = meant  # the name led this resource outside the stack, and it stays there
        if meant:
            functools.reduce(operator.getitem, trail[:-1], stored)[trail[-1]] = meant
            rewritten = True
    _log_use(resource, ids)
    return ids, before.freeze(properties=stored) if rewritten else before


def _meant(resource: Any, history: NameHistory, name: Name, successor: str | None, is_own_now: bool) -> str | None:
    """Return the ID behind a stored name. One that never had to do with the stack's own resources is left alone."""
    is_own = is_own_now or history.was_own(name)
    if not is_own and resource.stack.convergence:
        return None
    try:
        meant = history.meant(name.reference.kind, name.text, successor)
    except patience.NoAnswer:
        LOG.unsure(resource, f"takes {name.reference.path} for unchanged")
        return successor if is_own_now else None
    # The legacy engine keeps no old template, so only the ID can tell whose the name was.
    return meant if is_own or meant in history.created_by_stack else None


def _id_at(properties: Any, reference: references.Reference, trail: references.Trail, ids: Mapping[Name, str]) -> Any:
    for place, value in reference.find(properties):
        if references.positions(place) == references.positions(trail):
            given = function.resolve(value)
            return ids.get(Name(reference, given), given) if isinstance(given, str) else None
    return None


def _log_use(resource: Any, ids: Collection[Name]) -> None:
    if ids and resource.stack.status == resource.stack.IN_PROGRESS:  # not in a dry run
        LOG.changed(resource, "resolved the name in " + ", ".join(sorted({name.reference.path for name in ids})))


class _Finder:
    """Takes the place of a client plugin in a translation rule."""

    def __init__(self, ids: Mapping[str, str], stock_rule: Any) -> None:
        self.ids, self.rule = ids, stock_rule

    def find(self, value: Any) -> Any:
        if isinstance(value, str) and value in self.ids:
            return self.ids[value]
        rule = self.rule
        return translation.resolve_and_find(value, rule.client_plugin, rule.finder, rule.entity) if rule else value


def _with_own_ids(rules: Sequence[Any], properties: Any, ids: Mapping[Name, str]) -> list[Any]:
    resolve = translation.TranslationRule.RESOLVE
    for reference in {name.reference for name in ids}:
        path = [part for part in reference.spellings[0] if part != "*"]
        stock_rule = next((rule for rule in rules if rule.rule == resolve and rule.translation_path == path), None)
        finder = _Finder({name.text: ids[name] for name in ids if name.reference == reference}, stock_rule)
        own_rule = translation.TranslationRule(properties, resolve, path, client_plugin=finder, finder="find")
        rules = [own_rule, *(rule for rule in rules if rule is not stock_rule)]
    return list(rules)


class _Exemption:
    """A constraint that lets one name through. A typo beside it is still refused."""

    def __init__(self, constraint: Any, text: str) -> None:
        self.constraint, self.text = constraint, text

    def validate(self, value: Any, *args: Any, **kwargs: Any) -> None:
        if value != self.text:
            self.constraint.validate(value, *args, **kwargs)


def _exempt(properties: Any, names: Collection[Name]) -> None:
    for name in names:
        for first, *rest in name.reference.spellings:
            if first in properties.props:
                properties.props[first].schema = _exempted(properties.props[first].schema, rest, name.text)


def _exempted(schema: Any, path: Sequence[str], text: str) -> Any:
    schema = copy.copy(schema)  # the class's schema is shared by all stacks
    if not path:
        schema.constraints = [_Exemption(constraint, text) for constraint in schema.constraints]
    elif schema.schema and path[0] in list(schema.schema):
        child = _exempted(schema.schema[path[0]], path[1:], text)
        schema.schema = constraints.AnyIndexDict(child) if path[0] == "*" else {**schema.schema, path[0]: child}
    return schema


FIX = Fix(
    "A stack can name the networks, subnets, routers, ports, security groups, flavors, keys and images that it makes.",
    mixins={
        **dict.fromkeys(references.REFERENCES, KnowsOwnNames),
        "OS::Nova::Server": Server,
        "OS::Neutron::ExtraRouteSet": DeletesById,
        "OS::Neutron::NetworkGateway": DeletesById,
    },
    wrappers={ordering.GRAPH_COMPLETE: add_edges, **traversal.UnstoredEdges(LOG, _edges).wrappers()},
    requires=[
        "heat.engine.translation:resolve_and_find",
        "heat.engine.constraints:AnyIndexDict",
        *ancestors.REQUIRES,
        *traversal.REQUIRES,
    ],
    probes="heat_fixes.probes.same_stack_names:PROBES",
)
