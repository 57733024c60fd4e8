# SPDX-License-Identifier: Apache-2.0
"""Tell from a resource's class and its template whether an update with the same definition could change it."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, Iterator

from heat.engine import attributes, environment, resources, sync_point

from heat_fixes.heatlib import groups, methods, stock
from heat_fixes.heatlib.classes import Resource, Row, StackResource, Template
from heat_fixes.heatlib.templates import snippets

# A class that overrides one of these may have work to do although its definition is the same.
UPDATE_HOOKS = ("update", "update_convergence", "_prepare_update_props", "_needs_update", "needs_replace")
# These only pass an update on. An autoscaling group also returns to its desired capacity.
PASSIVE_PARENTS = ("OS::Heat::ResourceGroup", "OS::Heat::ResourceChain", *groups.DEPLOYMENT_GROUPS)
REQUIRES = [
    "heat.engine.environment:ClassResourceInfo",
    "heat.engine.environment:HOOK_POST_UPDATE",
    "heat.engine.environment:HOOK_PRE_UPDATE",
    "heat.engine.environment:ResourceRegistry.get_rsrc_restricted_actions",
    "heat.engine.environment:ResourceRegistry.iterable_by",
    "heat.engine.environment:ResourceRegistry.matches_hook",
    "heat.engine.sync_point:str_pack_tuple",
    # Under another name, a hook would go unnoticed.
    *(f"heat.engine.resource:Resource.{hook}" for hook in UPDATE_HOOKS),
]


def has_hooks(tmpl: Template, name: str) -> bool:
    registry = tmpl.env.registry
    hooks = (environment.HOOK_PRE_UPDATE, environment.HOOK_POST_UPDATE)
    return any(registry.matches_hook(name, hook) for hook in hooks) or bool(registry.get_rsrc_restricted_actions(name))


def is_mapped_by_the_operator(type_name: str) -> bool:
    """Nothing records what environment.d said at a resource's last update."""
    found = resources.global_env().registry.iterable_by(type_name)
    return not all(isinstance(each, environment.ClassResourceInfo) for each in found)


def has_work_on_every_update(cls: type) -> bool:
    is_a_stock_parent = issubclass(cls, StackResource) and stock.type_of(cls) is not None
    if is_a_stock_parent and stock.type_of(cls) not in PASSIVE_PARENTS:
        return True
    return not all(map(_does_nothing_if_unchanged, _update_hooks(cls)))


def _update_hooks(cls: type) -> Iterator[Callable[..., Any]]:
    """Yield each update hook of a class and its bases, and each wrapper around one."""
    for base in cls.__mro__:
        for name in vars(base).keys() & UPDATE_HOOKS:
            yield from methods.wrappers_around(vars(base)[name])
            yield inspect.unwrap(vars(base)[name])


def _does_nothing_if_unchanged(hook: Callable[..., Any]) -> bool:
    return getattr(hook, "is_passive", False) or hook.__module__ in _modules_that_are_known()


@functools.lru_cache(maxsize=None)
def _modules_that_are_known() -> list[str]:
    known = [Resource, StackResource, *(stock.classes()[name] for name in ("OS::Neutron::Port", "OS::Heat::None"))]
    return [cls.__module__ for cls in known]


def attributes_read_in(snippet: Any) -> Iterator[Any]:
    """Yield the arguments of each `get_attr`."""
    if isinstance(snippet, dict):
        yield from (snippet[name] for name in snippets.GET_ATTR if name in snippet)
    if isinstance(snippet, (dict, list)):
        for child in snippet.values() if isinstance(snippet, dict) else snippet:
            yield from attributes_read_in(child)


def can_be_stored(cls: Any, attribute: str) -> bool:
    """What the outputs of a nested stack read is judged in its own template."""
    if issubclass(cls, StackResource):
        return not attribute.startswith("resource.") or stock.type_of(cls) is not None
    schema = {**cls.attributes_schema, **cls.base_attributes_schema}.get(attribute)
    return schema is None or schema.cache_mode != attributes.Schema.CACHE_NONE


def is_stored(row: Row, attribute: str, *path: Any) -> bool:
    """Heat stores no null. A type with attributes of its own choice stores each path by itself."""
    stored = row.attributes or {}
    return attribute in stored or sync_point.str_pack_tuple((attribute, *path)) in stored
