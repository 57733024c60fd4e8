# SPDX-License-Identifier: Apache-2.0
"""Speed up the lookups of a resource's type, and of a name or an ID in the cloud."""

from __future__ import annotations

import functools
import types
from typing import Any, Callable, Iterator

from heat.engine.constraints import BaseCustomConstraint
from heat.engine.environment import ResourceRegistry

from heat_fixes.heatlib.classes import RequestContext, Stack

REQUIRES = [
    "heat.engine.environment:ResourceRegistry._registry",
    "heat.engine.environment:ResourceRegistry.global_registry",
]
_PASSED = "heat_fixes_passed"  # in the context of a request, while it validates a stack


def matching(
    original: Callable[..., Iterator[Any]], registry: ResourceRegistry, resource_type: str, *args: Any, **kwargs: Any
) -> Iterator[Any]:
    """To find the globs, Heat reads all of the engine's hundreds of types. No answer is remembered here."""
    if registry.global_registry is None:
        entries = registry._registry
        relevant = [*_globs(tuple(entries)), "resources", resource_type]
        registry = types.SimpleNamespace(
            global_registry=None, _registry={key: entries[key] for key in relevant if key in entries}
        )
    return original(registry, resource_type, *args, **kwargs)


@functools.lru_cache(maxsize=1)
def _globs(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name.endswith("*")]


def validate_stack(original: Callable[..., None], stack: Stack, *args: Any, **kwargs: Any) -> None:
    notes: dict[str, Any] = getattr(stack.context, "__dict__", {})
    if _PASSED in notes:  # a nested stack, which is validated with its parent
        return original(stack, *args, **kwargs)
    notes[_PASSED] = set()
    try:
        return original(stack, *args, **kwargs)
    finally:
        notes.pop(_PASSED, None)


def check_constraint(
    original: Callable[..., bool], constraint: BaseCustomConstraint, value: Any, context: RequestContext
) -> bool:
    """What has passed once is not looked up again in the same validation. What has failed always is."""
    passed = getattr(context, _PASSED, None)
    if not isinstance(passed, set) or not isinstance(value, str):
        return original(constraint, value, context)
    key = type(constraint), value
    if key in passed or original(constraint, value, context):
        passed.add(key)
        return True
    return False


WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.constraints:BaseCustomConstraint.validate": check_constraint,
    "heat.engine.environment:ResourceRegistry.iterable_by": matching,
    "heat.engine.stack:Stack.validate": validate_stack,
}
