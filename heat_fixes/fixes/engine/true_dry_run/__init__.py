# SPDX-License-Identifier: Apache-2.0
"""A dry run lists what the real update would do.

Symptoms: subnets, ports and floating IPs are "replaced" for an identical template, and --show-nested
fails with a TypeError when a group grows.
Cause: the preview gives the new template no data about the existing resources, so get_resource yields
None, and it skips the translation of properties.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from typing import TYPE_CHECKING, Any, Callable, Dict, List

from heat.common import exception
from heat.engine import api
from heat.engine.update import StackUpdate
from heat.rpc import api as rpc_api

from heat_fixes import Effect, Fix, FixLog, Origin, runs
from heat_fixes.fixes.engine.true_dry_run import read_only
from heat_fixes.fixes.engine.true_dry_run.forecast import ACTIONS, DryRun, Forecast, SureRefusal
from heat_fixes.heatlib.classes import RequestContext, Stack

if TYPE_CHECKING:
    from heat.engine.service import EngineService

LOG = FixLog("true_dry_run")
FINDERS = {
    "neutron": "find_resourceid_by_name_or_id",
    "nova": "find_flavor_by_name_or_id",
    "glance": "find_image_by_name_or_id",
}
Listing = Dict[str, List[Any]]  # the resources for each action


class Request:
    """Travels in the request's context, from the engine's method to the preview and back."""

    show_nested = False
    forecast: Forecast | None = None
    as_stock = False


def preview_update_stack(
    original: Callable[..., Listing], service: EngineService, context: RequestContext, *args: Any, **kwargs: Any
) -> Listing:
    as_stock = functools.partial(original, service, context, *args, **kwargs)
    with runs.rehearsing(context):
        call = None
        with LOG.guard(context):
            request = context.cache(Request)
            read_only.begin(context, service)
            bound = inspect.signature(original).bind(service, context, *copy.deepcopy(args), **copy.deepcopy(kwargs))
            # Heat's own descent into nested stacks is the part that crashes.
            request.show_nested = bound.arguments["args"].pop(rpc_api.PARAM_SHOW_NESTED, False)
            call = functools.partial(original, *bound.args, **bound.kwargs)
        if call is None:
            return as_stock()
        listing = _list(call, request)
        if listing is None:
            request.as_stock = True
            return as_stock()
        return listing


def _list(call: Callable[[], Listing], request: Request) -> Listing | None:
    """Return Heat's listing with the nested stacks added if they were asked for, or None if that cannot be done."""
    try:
        listing = call()
        top = request.forecast
    finally:
        request.forecast = None  # its stacks point back at the context, and that cycle would keep them in memory
    if not request.show_nested:
        return listing
    if top is None:
        return None
    with LOG.guard(top.current):
        for nested in top.descendants():
            for action, each in nested.entries():
                listing[action].append(api.format_stack_resource(each))
        return listing
    return None


def preview(original: Callable[..., Listing], update: StackUpdate) -> Listing:
    refusal = None
    # A change to an immutable property is an error, which Heat's own preview reports if it can see it.
    with LOG.guard(update.existing_stack), contextlib.suppress(exception.NotSupported):
        try:
            if _can_forecast(update.existing_stack):
                return _forecast(update.existing_stack, update.new_stack)
        except SureRefusal as sure:
            (refusal,) = sure.args
    if refusal:
        raise refusal
    return original(update)


def _can_forecast(current: Stack) -> bool:
    # Without stored resources there is no data to give the new template.
    is_stored = any(each.id for each in current.values()) or current.db_active_resources_get()
    return bool(is_stored) and not current.context.cache(Request).as_stock


def _forecast(current: Stack, updated: Stack) -> Listing:
    request = current.context.cache(Request)
    _remember_lookups(current.context)
    with contextlib.ExitStack() as undo:
        request.forecast = Forecast(DryRun(request.show_nested, undo), current, updated).run()
    stacks = [request.forecast, *request.forecast.descendants()]
    counts = [f"{sum(len(each.actions[action]) for each in stacks)} {action}" for action in ACTIONS]
    LOG.noted(current, f"forecast {', '.join(counts)}, in {len(stacks)} stacks")
    return request.forecast.actions


def _remember_lookups(context: RequestContext) -> None:
    """Translation looks up each name and ID for every resource. These plugins live for this request only."""
    for client, finder in FINDERS.items():
        plugin = context.clients.client_plugin(client)
        if plugin is not None:
            setattr(plugin, finder, functools.lru_cache(maxsize=None)(getattr(plugin, finder)))


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("A dry run lists false replacements, or crashes"),
    wrappers={
        "heat.engine.service:EngineService.preview_update_stack": preview_update_stack,
        "heat.engine.update:StackUpdate.preview": preview,
        **read_only.WRAPPERS,
    },
    requires=[
        "heat.common.context:RequestContext.cache",
        "heat.engine.api:format_stack_resource",
        *(f"heat.engine.clients.os.{name}:{name.title()}ClientPlugin.{finder}" for name, finder in FINDERS.items()),
        "heat.engine.update:StackUpdate.existing_stack",
        "heat.engine.update:StackUpdate.new_stack",
        "heat.rpc.api:PARAM_SHOW_NESTED",
    ],
    changes=[
        "A dry run lists the resources that the real update would change. It takes longer if a resource reads a large"
        " group's attributes.",
    ],
)
