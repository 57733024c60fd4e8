# SPDX-License-Identifier: Apache-2.0
"""Tell a resource's owner, in its events, what a fix did to it."""

from __future__ import annotations

import contextlib
import itertools

import sqlalchemy
from oslo_db import exception as db_exception

from heat_fixes import runs
from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.database import EVENT

REQUIRES = ["heat.engine.resource:Resource._add_event"]
# Like SIGNAL, it is no resource's state, so nothing that waits for CREATE_COMPLETE or the like takes it for that.
ACTION = "FIX"
LOOK_BACK = 10


def add(resource: Resource, fix: str, outcome: str) -> None:
    """An idle update would repeat itself for each member of a group, so that is said once until something happens."""
    if resource.id is None or not runs.is_real(resource.stack):
        return
    reason = f"heat-fixes ({fix}): This resource {outcome}."[: EVENT.c.resource_status_reason.type.length]
    if reason not in _said_since_its_last_action(resource):
        with contextlib.suppress(db_exception.DBReferenceError):  # Heat has just purged the resource
            resource._add_event(ACTION, resource.COMPLETE, reason)


def _said_since_its_last_action(resource: Resource) -> list[str]:
    query = sqlalchemy.select(EVENT.c.resource_action, EVENT.c.resource_status_reason)
    query = query.where(EVENT.c.stack_id == resource.stack.id, EVENT.c.resource_name == resource.name)
    newest_first = database.fetch(query.order_by(EVENT.c.id.desc()).limit(LOOK_BACK))
    return [reason for _, reason in itertools.takewhile(lambda row: row.resource_action == ACTION, newest_first)]
