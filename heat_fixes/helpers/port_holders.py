"""The servers that hold a port or expect it, and what the running update will do to them."""

from __future__ import annotations

from typing import Any

from heat.engine import stack as stacks
from heat.engine import template
from heat.objects import stack as stack_objects

from heat_fixes.helpers import database, groups
from heat_fixes.helpers.template_index import TemplateIndex


def obstacle(port: Any, device_id: str) -> str | None:
    """Return why some server would be left without this port if it were kept."""
    holder = database.resource_with_id(port.root_stack_id, device_id) if device_id else None
    if holder:
        if _is_stuck(port, holder):
            return "its server is in ERROR and will not let go of it"
        index = TemplateIndex.of(port.stack)
        if holder.stack_id == port.stack.id and holder.name in index.resources:
            if port.name not in index.requirements(holder.name):
                return "the template takes it from its server"
    others = [
        server
        for server in database.servers_given(port.root_stack_id, port.resource_id)
        # An unhealthy server is replaced, and its successor attaches the port.
        if server.physical_id != device_id and (server.action, server.status) != (port.CHECK, port.FAILED)
    ]
    if others and not (holder and not is_dropped(port.stack, holder)):
        if not all(is_dropped(port.stack, server) for server in others):
            return "it was detached from its server"
    return None


def is_dropped(known: Any, row: Any) -> bool:
    """Return whether an update removes a resource, or a stack above it. `known` is any stack at hand."""
    name, stack_id = row.name, row.stack_id
    while stack_id:
        stored = stack_objects.Stack.get_by_id(known.context, stack_id)
        if stored is None or stored.backup:
            return True
        stack = known if stack_id == known.id else stacks.Stack.load(known.context, stack=stored)
        if name not in TemplateIndex.of(stack).resources:
            return True
        name, stack_id = stored.parent_resource_name, stored.owner_id
    return False


def _is_stuck(port: Any, holder: Any) -> bool:
    """Return whether a server is in ERROR and may be replaced. Nova detaches nothing from such a server."""
    status = "ERROR"
    with port.client_plugin("nova").ignore_not_found:
        status = port.client("nova").servers.get(holder.physical_id).status
    if status != "ERROR":
        return False
    if holder.status != port.COMPLETE or holder.replaced_by or holder.stack_id != port.stack.id:
        return True
    if port.current_template_id is None:  # the legacy engine keeps no old template
        return True
    old = template.Template.load(port.context, port.current_template_id)
    return old.t != port.stack.t.t or not groups.same_surroundings(old, port.stack.t)
