# SPDX-License-Identifier: Apache-2.0
"""Work out a nested stack's or a group's template from its parent's, before the stack exists."""

from __future__ import annotations

import copy
import uuid
from typing import Any, Mapping

from heat.common import template_format
from heat.engine import environment, function
from heat.engine.resources import template_resource
from oslo_utils import uuidutils

from heat_fixes.heatlib import groups, stock
from heat_fixes.heatlib.classes import StackDefinition, Template
from heat_fixes.heatlib.templates import references

RESOURCE_GROUP, SCALING_GROUP, CHAIN = groups.GENERATORS


def placeholder(source: Any, scope: tuple[str, ...]) -> str:
    """Return a placeholder for a function that needs a resource. Equal functions in one stack get the same.

    It is shaped like an ID, so it passes as a parameter and is never taken for a name.
    """
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr((scope, source))))


def is_placeholder(value: Any) -> bool:
    """OpenStack's own IDs are random, which is version 4."""
    return uuidutils.is_uuid_like(value) and uuid.UUID(value).version == 5


def known(value: Any, scope: tuple[str, ...]) -> Any:
    """Resolve a value, with a placeholder for each part that needs a resource."""
    if isinstance(value, function.Macro):
        return known(value.parsed, scope)
    if isinstance(value, function.Function):
        if references.depends_on(value):
            return placeholder(copy.deepcopy(value), scope)  # a copy of a function is its source
        return references.constant(value)
    if isinstance(value, Mapping):
        resolved = {key: known(child, scope) for key, child in value.items()}
        return {key: child for key, child in resolved.items() if child is not Ellipsis}
    if isinstance(value, list):
        resolved_items = [known(child, scope) for child in value]
        return [child for child in resolved_items if child is not Ellipsis]
    return value


def is_nested(cls: type) -> bool:
    return issubclass(cls, template_resource.TemplateResource) or stock.type_of(cls) in groups.GENERATORS


def nested_definition(parent: StackDefinition, name: str, properties: Any, member: str) -> StackDefinition | None:
    """Return the definition below a resource, or None if it cannot be read. A group has only the given member."""
    written = parent.resource_definition(name).resource_type
    try:
        info = parent.env.get_resource_info(written, name)
        cls = info.get_class_to_instantiate()
        if issubclass(cls, template_resource.TemplateResource):
            source = template_format.parse(parent.t.files[info.template_name])
            parameters = {key: value for key, value in properties.items() if value is not None}
            removed = info
        else:
            members = _members(stock.type_of(cls), properties, member)
            source = {"heat_template_version": "2015-04-30", "resources": members}
            parameters, removed = {}, None
        env = environment.get_child_environment(parent.env, {"parameters": parameters}, removed, name)
        tmpl = Template(source, files=parent.t.files, env=env)
        definition = StackDefinition(None, tmpl, None, {})
        for each in definition.enabled_rsrc_names():
            env.get_class_to_instantiate(definition.resource_definition(each).resource_type, each)
    except Exception:  # it needs a value that is not known yet, or has a fault that Heat's validation reports
        return None
    return definition


def _members(group_type: str | None, properties: Any, member: str) -> dict[str, Any]:
    if group_type == CHAIN:
        shared = properties.get("resource_properties") or {}
        types = enumerate(properties["resources"])
        return {str(position): {"type": each, "properties": shared} for position, each in types}
    if group_type == SCALING_GROUP:
        return {member: properties["resource"]}
    index_var = properties.get("index_var") or "%index%"
    return {member: _with_index(properties["resource_def"], index_var, member)}


def _with_index(value: Any, index_var: str, member: str) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_index(child, index_var, member) for key, child in value.items()}
    if isinstance(value, list):
        return [_with_index(child, index_var, member) for child in value]
    if isinstance(value, str):
        return value.replace(index_var, member)
    return value
