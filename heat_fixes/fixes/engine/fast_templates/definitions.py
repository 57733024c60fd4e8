# SPDX-License-Identifier: Apache-2.0
"""Keep Heat from going through all of a template's definitions for one resource."""

from __future__ import annotations

import copy
from typing import Any, Callable

from heat_fixes import FixLog
from heat_fixes.fixes.engine.fast_templates import lazy
from heat_fixes.fixes.engine.fast_templates.referrers import Referrers
from heat_fixes.heatlib.classes import RequestContext, Resource, StackDefinition
from heat_fixes.heatlib.templates import snippets

LOG = FixLog("fast_templates")
REQUIRES = ["heat.engine.stk_defn:StackDefinition._context", "heat.engine.stk_defn:StackDefinition._resource_defns"]
_LOADING = "heat_fixes_loading_one"  # in a worker's context
_REFERRERS = "heat_fixes_referrers"  # in a definition


def load_one(original: Callable[..., Any], cls: type, context: RequestContext, *args: Any, **kwargs: Any) -> Any:
    """Only a worker comes this way. Its templates have passed validation, so parsing the rest would find no error."""
    setattr(context, _LOADING, True)
    try:
        return original(cls, context, *args, **kwargs)
    finally:
        setattr(context, _LOADING, False)


def parse(original: Callable[..., None], definition: StackDefinition) -> None:
    with LOG.guard(definition._context):
        written = snippets.of_resources(definition.t)
        if written is not None:
            setattr(definition, _REFERRERS, Referrers(written))
            if getattr(definition._context, _LOADING, False) is True and lazy.can_wait(definition.t):
                definition._resource_defns = lazy.Definitions(definition, written)
                return
    original(definition)


def referenced_attrs(
    original: Callable[..., set[Any]],
    resource: Resource,
    stk_defn: StackDefinition | None = None,
    in_resources: bool = True,
    *args: Any,
    **kwargs: Any,
) -> set[Any]:
    whole = resource.stack.defn if stk_defn is None else stk_defn
    part = whole
    with LOG.guard(resource):
        known = _referrers(whole)
        if known and in_resources:
            readers = {name for name in known.reading(resource.name) if name in whole._resource_defns}
            part = _Readers(whole, readers)
    return original(resource, part, in_resources, *args, **kwargs)


class _Readers:
    """A stack's definition that lists only some of its resources."""

    def __init__(self, definition: StackDefinition, names: set[str]) -> None:
        self.definition, self.names = definition, names

    def enabled_rsrc_names(self) -> set[str]:
        return self.names

    def __getattr__(self, name: str) -> Any:
        return getattr(self.definition, name)


def update_resource_data(
    original: Callable[..., None], stack_definition: StackDefinition, resource_name: str, resource_data: Any
) -> None:
    known = _referrers(stack_definition)
    part = stack_definition
    with LOG.guard(stack_definition._context):
        if known and known.dependents is not None:
            view = copy.copy(stack_definition)  # it shares the data
            view._resource_defns = known.dependents.get(resource_name, {})
            part = view
    original(part, resource_name, resource_data)
    with LOG.guard(stack_definition._context):
        # Heat has now gone through them once, and raised what there was to raise.
        if known and known.dependents is None:
            known.note_dependents(stack_definition._resource_defns)


def edit(original: Callable[..., None], stack_definition: StackDefinition, *args: Any, **kwargs: Any) -> None:
    """The legacy engine edits a definition as it updates. What was known of that no longer holds."""
    setattr(stack_definition, _REFERRERS, None)
    original(stack_definition, *args, **kwargs)


def _referrers(definition: StackDefinition) -> Referrers | None:
    known = getattr(definition, _REFERRERS, None)
    return known if isinstance(known, Referrers) and definition._resource_defns is not None else None


WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.resource:Resource.load": load_one,
    "heat.engine.resource:Resource.referenced_attrs": referenced_attrs,
    "heat.engine.stk_defn:StackDefinition._load_rsrc_defns": parse,
    "heat.engine.stk_defn:add_resource": edit,
    "heat.engine.stk_defn:remove_resource": edit,
    "heat.engine.stk_defn:update_resource_data": update_resource_data,
}
