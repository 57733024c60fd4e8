# SPDX-License-Identifier: Apache-2.0
"""Delete what Heat has replaced and then overlooks, since the row already has the template that the stack goes to.

That is so in a rollback, and in an update that takes a row over from an engine which has died.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import sqlalchemy
from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.heatlib import database, gate, verdicts
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.database import RESOURCE
from heat_fixes.heatlib.graph import ordering
from heat_fixes.heatlib.templates.index import TemplateIndex

LOG = FixLog("whole_rollback")


def clean_up(original: Callable[..., None], resource: Resource, template_id: int, *args: Any, **kwargs: Any) -> None:
    verdict = None
    with LOG.guard(resource):
        if _is_overlooked(resource, template_id) and not _must_stay(resource):
            verdict = verdicts.on_replaced(resource)
    if verdict is None or not verdict.is_allowed:
        original(resource, template_id, *args, **kwargs)
        return
    LOG.changed(resource, "is deleted, since its replacement has completed")
    try:
        gate.let_heat_delete(verdict, functools.partial(original, resource, None, *args, **kwargs))
    except exception.ResourceFailure:  # on stock Heat, the stack completes
        LOG.changed(resource, "could not be deleted, which the next update will try again")


def _is_overlooked(resource: Resource, template_id: int) -> bool:
    if resource.stack.action not in (resource.ROLLBACK, resource.UPDATE) or resource.current_template_id != template_id:
        return False
    successor = database.resource_row(resource.replaced_by) if resource.replaced_by else None
    return successor is not None and (successor.current_template_id, successor.status) == (template_id, "COMPLETE")


def _must_stay(resource: Resource) -> bool:
    """A rollback must not come to wait for a guest. And what stays for that reason keeps all that it uses."""
    if ordering.waits_for_a_guest(TemplateIndex.of(resource.stack), [resource]):
        return True
    is_left = (RESOURCE.c.stack_id == resource.stack.id, RESOURCE.c.replaced_by.isnot(None), database.EXISTS)
    others = database.fetch(sqlalchemy.select(RESOURCE.c.requires).where(*is_left))
    return any(resource.id in (row.requires or ()) for row in others)
