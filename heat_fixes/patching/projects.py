# SPDX-License-Identifier: Apache-2.0
"""Limit the fixes to the stacks of some projects. For any other stack, each override and wrapper is passed by."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, Callable, Collection, Iterator, Mapping

from heat.engine import update

from heat_fixes.fix import Fix
from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import ClientPlugin, RequestContext, Resource, Stack, StackRow

SCHEMAS = {"properties_schema", "attributes_schema", "update_policy_schema"}


def applies_to_all(fix: Fix) -> bool:
    """Heat reads a schema and calls a class method without a stack at hand."""
    if fix.security or fix.engine_wide or fix.schemas:
        return True
    for holder, name in _overrides(fix):
        is_of_the_class = isinstance(vars(holder)[name], (classmethod, staticmethod)) and name not in fix.adds
        if is_of_the_class or name in SCHEMAS:
            return True
    return False


def with_limited_wrappers(fixes: Mapping[str, Fix], projects: Collection[str]) -> dict[str, Fix]:
    """A wrapper that fixes share stays one wrapper. It applies to all projects if one of those fixes does."""
    wrappers = {each: _limited_wrapper(each, projects) for fix in fixes.values() for each in fix.wrappers.values()}
    wrappers.update({each: each for fix in filter(applies_to_all, fixes.values()) for each in fix.wrappers.values()})
    return {
        name: dataclasses.replace(fix, wrappers={path: wrappers[each] for path, each in fix.wrappers.items()})
        for name, fix in fixes.items()
    }


def limit_mixins(fixes: Mapping[str, Fix], projects: Collection[str]) -> None:
    """Change the mixins in place. Each project must get the same class, or Heat would replace its resources."""
    overrides = {each for fix in fixes.values() for each in _overrides(fix)}
    for_all = {each for fix in filter(applies_to_all, fixes.values()) for each in _overrides(fix)}
    for holder, name in overrides - for_all:
        setattr(holder, name, _LimitedOverride(holder, name, projects))


def _overrides(fix: Fix) -> Iterator[tuple[type, str]]:
    """Yield each class of a fix's mixins, with each of its names that Heat may look up."""
    for type_name in fix.mixins.keys() & stock.classes().keys():
        cls = stock.classes()[type_name]
        for holder in set(fix.mixins[type_name].__mro__) - set(cls.__mro__):
            known = [name for name in vars(holder) if hasattr(cls, name) or name in fix.adds]
            yield from ((holder, name) for name in known if not name.startswith("__"))


class _LimitedOverride:
    """An attribute of a mixin, which a resource of another project looks up further along its classes."""

    def __init__(self, holder: Any, name: str, projects: Collection[str]) -> None:
        self.holder, self.name, self.projects = holder, name, projects
        self.__wrapped__ = vars(holder)[name]

    def __get__(self, resource: Resource | None, owner: type) -> Any:
        if not _is_included([resource], self.projects):
            return getattr(super(self.holder, resource), self.name)
        bind = getattr(self.__wrapped__, "__get__", None)
        return bind(resource, owner) if bind else self.__wrapped__


def _limited_wrapper(wrapper: Callable[..., Any], projects: Collection[str]) -> Callable[..., Any]:
    @functools.wraps(wrapper)
    def limited(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if _is_included([*args, *kwargs.values()], projects):
            return wrapper(original, *args, **kwargs)
        return original(*args, **kwargs)

    return limited


def _is_included(arguments: Collection[Any], projects: Collection[str]) -> bool:
    """The stack's project counts before the caller's, who may be an admin. A call that tells neither gets the fix."""
    told = (project for ask in (_project_of_the_stack, _project_of_the_caller) for project in map(ask, arguments))
    project = next(filter(None, told), None)
    return project is None or project in projects


def _project_of_the_stack(subject: Any) -> str | None:
    if isinstance(subject, Resource):
        subject = subject.stack
    if isinstance(subject, update.StackUpdate):
        subject = subject.existing_stack
    if isinstance(subject, Stack):
        return subject.tenant_id
    if isinstance(subject, StackRow):
        return subject.tenant
    identity = getattr(subject, "_identity", subject)  # a GroupInspector has one
    is_an_identity = isinstance(identity, Mapping) and set(identity) == {"tenant", "stack_name", "stack_id", "path"}
    return identity["tenant"] if is_an_identity else None


def _project_of_the_caller(subject: Any) -> str | None:
    context = subject.context if isinstance(subject, ClientPlugin) else subject
    return context.project_id if isinstance(context, RequestContext) else None
