# SPDX-License-Identifier: Apache-2.0
"""Read a nested template once while a stack's resources are built. Heat reads it for each resource of that type."""

from __future__ import annotations

import pickle
from typing import Any, Callable, NamedTuple

from heat_fixes import FixLog
from heat_fixes.heatlib.classes import Resource, Stack

LOG = FixLog("fast_templates")
REQUIRES = [
    "heat.engine.attributes:Attributes.set_schema",
    "heat.engine.resources.template_resource:TemplateResource._parsed_nested",
]
_READ = "heat_fixes_templates_read"  # in a stack, while its resources are built


class Reading(NamedTuple):
    template: bytes  # Heat edits it, so each resource needs a copy. Unpickling is much faster than `copy.deepcopy`.
    properties_schema: dict[str, Any]
    attributes_schema: dict[str, Any]


def build_resources(original: Callable[..., Any], stack: Stack, *args: Any, **kwargs: Any) -> Any:
    """Until this returns, neither a file that has been read nor a parameter's default can change."""
    vars(stack)[_READ] = {}
    try:
        return original(stack, *args, **kwargs)
    finally:
        vars(stack).pop(_READ, None)


def generate_schema(original: Callable[[Resource], None], resource: Resource) -> None:
    readings = vars(resource.stack).get(_READ)
    if readings is None:
        return original(resource)
    key = type(resource), resource.template_url
    if key in readings:
        return _reuse(readings[key], resource)
    original(resource)
    with LOG.guard(resource):
        if resource.validation_exception is None:
            template = pickle.dumps(resource._parsed_nested)
            readings[key] = Reading(template, resource.properties_schema, resource.attributes_schema)


def _reuse(reading: Reading, resource: Resource) -> None:
    """The entries of the schemas are shared, as they are among the resources of any of Heat's own types."""
    resource.template_data()  # registers the type, which may be another name for the same file
    resource._parsed_nested = pickle.loads(reading.template)
    resource.properties_schema = dict(reading.properties_schema)
    resource.attributes_schema = dict(reading.attributes_schema)
    resource.attributes.set_schema(resource.attributes_schema)


WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.resources.template_resource:TemplateResource._generate_schema": generate_schema,
    "heat.engine.stack:Stack._resources_for_defn": build_resources,
}
