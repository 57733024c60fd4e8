# SPDX-License-Identifier: Apache-2.0
"""Of several resources with one name, give a stack user the one that it was made for."""

from __future__ import annotations

import threading
from typing import Any, Callable

from heat.common import exception
from oslo_config import cfg

from heat_fixes import DataKey
from heat_fixes.fixes.servers.guest_signals import deployments
from heat_fixes.heatlib import database, stock
from heat_fixes.heatlib.classes import RequestContext, Resource, ResourceRow, Stack

USER = DataKey("user_id", "heat.engine.resources.stack_user:StackUser._get_user_id")
REQUIRES = [USER, "heat.engine.stack:Stack._resource_from_db_resource"]
_REQUEST = threading.local()  # for a signal, Heat loads the stack with its owner's context, and not the caller's


def _note_the_caller(
    original: Callable[..., Any], service: Any, context: RequestContext, *args: Any, **kwargs: Any
) -> Any:
    _REQUEST.user = context.user_id if cfg.CONF.heat_stack_user_role in context.roles else None
    try:
        return original(service, context, *args, **kwargs)
    finally:
        _REQUEST.user = None


def _prefer_the_callers_own(
    original: Callable[[Stack, str], Resource | None], stack: Stack, name: str
) -> Resource | None:
    by_name, user = original(stack, name), getattr(_REQUEST, "user", None)
    if by_name is None or user is None or by_name.data().get(USER.key) == user:
        return by_name
    own = _made_for(user, stack, name)
    if own is not None:
        return own
    is_ambiguous = len(database.rows_named(stack.id, name)) > 1
    if is_ambiguous and stock.type_of(type(by_name)) in deployments.TYPES:
        raise exception.Forbidden()
    return by_name


def _allow_a_replaced_server(original: Callable[..., Any], stack: Stack, credential_id: str, resource_name: str) -> Any:
    """A server allows its user when Heat loads it, and Heat loads only one resource for each name."""
    if original(stack, credential_id, resource_name):
        return True
    # For any other credential, the resource that Heat would then show is not the caller's own.
    if credential_id != getattr(_REQUEST, "user", None):
        return False
    return hasattr(_made_for(credential_id, stack, resource_name), "user_data_software_config")


def _made_for(user: str, stack: Stack, name: str) -> Resource | None:
    for row in database.rows_named(stack.id, name):
        if database.data_value(row.id, USER.key) == user:
            return stack._resource_from_db_resource(ResourceRow.get_obj(stack.context, row.id))
    return None


WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.service:EngineService.describe_stack_resource": _note_the_caller,
    "heat.engine.service:EngineService.resource_signal": _note_the_caller,
    "heat.engine.stack:Stack.access_allowed": _allow_a_replaced_server,
    "heat.engine.stack:Stack.resource_get": _prefer_the_callers_own,
}
