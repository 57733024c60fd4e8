# SPDX-License-Identifier: Apache-2.0
"""Tell whether a resource is a group, and whether a stack is nested in one."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Environment, RequestContext, Stack, StackRow, Template

SCALABLE = (
    "OS::Heat::ResourceGroup",
    "OS::Heat::AutoScalingGroup",
    "OS::Heat::InstanceGroup",
    "AWS::AutoScaling::AutoScalingGroup",
)
DEPLOYMENT_GROUPS = (
    "OS::Heat::SoftwareDeploymentGroup",
    "OS::Heat::SoftwareDeployments",
    "OS::Heat::StructuredDeploymentGroup",
    "OS::Heat::StructuredDeployments",
)
# The types that write a HOT template for members of any type.
GENERATORS = ("OS::Heat::ResourceGroup", "OS::Heat::AutoScalingGroup", "OS::Heat::ResourceChain")
POLICY = "replacement_policy"


def always_replaced(port_properties: Mapping[str, Any] | None) -> bool:
    return (port_properties or {}).get(POLICY) == "REPLACE_ALWAYS"


def class_in(tmpl: Template, name: str) -> type:
    """Return the class of a template's resource, through any aliases, without parsing the template."""
    written = tmpl.t[tmpl.RESOURCES][name][tmpl.RES_TYPE]
    return tmpl.env.get_class_to_instantiate(written, name)


def type_in(tmpl: Template, name: str) -> str | None:
    if name not in (tmpl.t.get(tmpl.RESOURCES) or ()):
        return None
    return stock.type_of(class_in(tmpl, name))


def is_group(tmpl: Template, name: str) -> bool:
    return type_in(tmpl, name) in SCALABLE


def owners(context: RequestContext, stack: Stack | StackRow) -> Iterator[tuple[Template, str]]:
    """Yield the template and the resource name of each owner of a stack, from the nearest.

    They come from the database, since a convergence worker holds no parent stack.
    """
    while stack.owner_id:
        name = stack.parent_resource_name
        stack = StackRow.get_by_id(context, stack.owner_id)
        yield Template.load(context, stack.raw_template_id, stack.raw_template), name


def under_group(context: RequestContext, stack: Stack | StackRow) -> bool:
    return any(is_group(*owner) for owner in owners(context, stack))


def same_surroundings(old: Template, new: Template) -> bool:
    """Return whether two templates have the same files and environment."""
    return dict(old.files) == dict(new.files) and same_environment(old.env, new.env)


def same_environment(old: Environment, new: Environment) -> bool:
    return _as_written(old) == _as_written(new)


def _as_written(env: Environment) -> dict[str, Any]:
    environment = env.user_env_as_dict()
    # Heat registers each template type under its own name when it first meets it.
    registry = {key: value for key, value in environment["resource_registry"].items() if key != value}
    return {**environment, "resource_registry": registry}
