"""Which resources are groups, and which stacks lie under one."""

from __future__ import annotations

from typing import Any, Iterator

from heat.engine import template
from heat.objects import stack as stack_objects

from heat_fixes import stock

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


def always_replaced(port_properties: Any) -> bool:
    return (port_properties or {}).get(POLICY) == "REPLACE_ALWAYS"


def class_in(tmpl: Any, name: str) -> Any:
    """Return the class of a template's resource, through any aliases, without parsing the template."""
    return tmpl.env.get_class_to_instantiate(tmpl.t[tmpl.RESOURCES][name][tmpl.RES_TYPE], name)


def type_in(tmpl: Any, name: str) -> str | None:
    return stock.type_of(class_in(tmpl, name)) if name in (tmpl.t.get(tmpl.RESOURCES) or ()) else None


def is_group(tmpl: Any, name: str) -> bool:
    return type_in(tmpl, name) in SCALABLE


def owners(context: Any, stack: Any) -> Iterator[tuple[Any, str]]:
    """Yield the template and the resource name of each owner of a stack, from the nearest.

    They come from the database, since a convergence worker holds no parent stack.
    """
    while stack.owner_id:
        name = stack.parent_resource_name
        stack = stack_objects.Stack.get_by_id(context, stack.owner_id)
        yield template.Template.load(context, stack.raw_template_id, stack.raw_template), name


def under_group(context: Any, stack: Any) -> bool:
    return any(is_group(*owner) for owner in owners(context, stack))


def same_surroundings(old: Any, new: Any) -> bool:
    """Return whether two templates have the same files and environment."""
    return dict(old.files) == dict(new.files) and _environment(old) == _environment(new)


def _environment(tmpl: Any) -> dict[str, Any]:
    environment = tmpl.env.user_env_as_dict()
    # Heat registers each template type under its own name when it first meets it.
    registry = {key: value for key, value in environment["resource_registry"].items() if key != value}
    return {**environment, "resource_registry": registry}
