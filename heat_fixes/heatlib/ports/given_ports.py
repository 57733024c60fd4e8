# SPDX-License-Identifier: Apache-2.0
"""Find the ports that a template gives to a server, a router interface or a trunk."""

from __future__ import annotations

import copy
import functools
from typing import Any, Callable

from heat_fixes.heatlib import removal
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.templates import nesting, references, snippets
from heat_fixes.heatlib.templates.index import TemplateIndex

SERVER, INSTANCE = "OS::Nova::Server", "AWS::EC2::Instance"
# Where each type takes a port that nothing else can hold at the same time.
HOLDING_PROPERTIES = {
    SERVER: ["networks.*.port"],
    INSTANCE: ["NetworkInterfaces.*", "NetworkInterfaces.*.NetworkInterfaceId"],
    "OS::Neutron::RouterInterface": ["port", "port_id"],
    "OS::Neutron::Trunk": ["port", "sub_ports.*.port"],
}


def ports_in(properties: Any, *types: str | None) -> set[str]:
    """Return the ports that resolved properties give to a resource of one of the types."""
    values = []
    for type_name in types:
        for path in HOLDING_PROPERTIES.get(type_name or "", ()):
            values += references.values_at(properties, *path.split("."))
    return {value for value in values if value and isinstance(value, str)}


def is_still_given(port: Resource, plan: removal.Plan) -> bool | None:
    """Return whether the new templates give a port to its holder, by any way. Return None if that cannot be read."""
    spellings = {port.resource_id, port.properties["name"]}
    source: str | None = plan.place.name
    for index, name in plan.steps:
        spellings |= _placeholders(index, source, spellings)(name)
        source = None
    if len(plan.steps) < len(plan.rows):
        return None if spellings & set(references.strings_in(index.known_properties(name))) else False
    # A trunk holds only its parent in this way.
    paths = [path.split(".") for path in HOLDING_PROPERTIES.get(index.type_of(name) or "", ()) if "sub_" not in path]
    known = index.known_properties(name)
    if spellings & set(references.strings_in([known.get(path[0]) for path in paths])):
        return True
    return None if any(_is_unknown(known, path) for path in paths) else False


def _is_unknown(node: Any, path: list[str]) -> bool:
    """A function that picks from what another resource will give yields None or "" so far."""
    if path and isinstance(node, list):
        return any(_is_unknown(item, path[1:]) for item in node)
    if path and isinstance(node, dict):
        return path[0] in node and _is_unknown(node[path[0]], path[1:])
    return node in (None, "")


def _placeholders(index: TemplateIndex, source: str | None, spellings: set[str]) -> Callable[[str], set[str]]:
    """Return a function that finds the calls in a resource's properties which may yield a port."""

    @functools.lru_cache(maxsize=None)
    def in_properties_of(name: str) -> set[str]:
        calls = references.calls_in(index.properties(name))
        found = [call for call in calls if any(may_yield(call, each) for each in references.depends_on(call))]
        return {nesting.placeholder(copy.deepcopy(call), index.scope) for call in found}

    def may_yield(call: Any, name: str) -> bool:
        if name == source:
            return True
        if call.fn_name in snippets.GET_RESOURCE and not index.is_nested(name):
            return False  # that is the other resource's own ID
        return bool(in_properties_of(name) or spellings & set(references.strings_in(index.known_properties(name))))

    return in_properties_of
