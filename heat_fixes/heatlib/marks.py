# SPDX-License-Identifier: Apache-2.0
"""Read what a stack's owner has stated: `delete_before_replace` in a template, and that a resource is unhealthy."""

from __future__ import annotations

import hashlib
from typing import Any, Callable

from oslo_utils import strutils

from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import RequestContext, Resource, Row, Stack, StackDefinition
from heat_fixes.heatlib.templates import references

REQUIRES = [
    "heat.engine.rsrc_defn:ResourceDefinition._metadata",
    "heat.engine.service:EngineService._find_resource_in_stack",
    "heat.engine.service:EngineService._get_stack",
]
UNHEALTHY = ("CHECK", "FAILED")  # `stack check` leaves the same state, even after a mere outage
MARKED_UNHEALTHY = "heat_fixes_marked_unhealthy"  # in a resource's data


def delete_before_replace(definition: StackDefinition, name: str) -> bool | None:
    """Return None if a template says nothing of it for a resource. What cannot be read is false."""
    if name not in definition.enabled_rsrc_names():
        return None
    metadata = definition.resource_definition(name)._metadata  # its other keys may need data that is not at hand
    stated = references.values_at(metadata, "heat_fixes", "delete_before_replace")
    return bool(strutils.bool_from_string(references.constant(stated[0]))) if stated else None


def is_unhealthy(subject: Resource | Row) -> bool:
    """Return whether an engine has seen the request to mark a resource, and nothing has changed its state since."""
    if (subject.action, subject.status) != UNHEALTHY:
        return False
    return database.data_value(subject.id, MARKED_UNHEALTHY) == _fingerprint(subject)


def record_the_request(
    original: Callable[..., None],
    service: Any,
    context: RequestContext,
    stack_identity: Any,
    resource_name: str,
    mark_unhealthy: bool,
    *args: Any,
    **kwargs: Any,
) -> None:
    original(service, context, stack_identity, resource_name, mark_unhealthy, *args, **kwargs)
    stack = Stack.load(context, stack=service._get_stack(context, stack_identity))
    resource = service._find_resource_in_stack(context, resource_name, stack)
    row = database.resource_row(resource.id)
    if row and mark_unhealthy:
        resource.data_set(MARKED_UNHEALTHY, _fingerprint(row))
    elif row:
        resource.data_delete(MARKED_UNHEALTHY)


def _fingerprint(subject: Resource | Row) -> str:
    """A later check that fails leaves the same action and status, with another reason."""
    return hashlib.sha256((subject.status_reason or "").encode()).hexdigest()
