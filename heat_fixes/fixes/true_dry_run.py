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
from typing import Any, Callable

from heat.common import exception
from heat.engine import api
from heat.rpc import api as rpc_api

from heat_fixes import Fix, FixLog
from heat_fixes.helpers import read_only
from heat_fixes.helpers.forecast import Forecast, Rehearsal

LOG = FixLog("true_dry_run")
FINDERS = {
    "neutron": "find_resourceid_by_name_or_id",
    "nova": "find_flavor_by_name_or_id",
    "glance": "find_image_by_name_or_id",
}


class Request:
    """Travels in the request's context, from the engine's method to the preview and back."""

    show_nested = False
    forecast: Forecast | None = None
    as_stock = False


def preview_update_stack(original: Callable[..., Any], service: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
    call = inspect.signature(original).bind(service, context, *copy.deepcopy(args), **copy.deepcopy(kwargs))
    request = context.cache(Request)
    read_only.begin(context, service)
    # Heat's own descent into nested stacks is the part that crashes.
    request.show_nested = call.arguments["args"].pop(rpc_api.PARAM_SHOW_NESTED, False)
    try:
        listing = original(*call.args, **call.kwargs)
    finally:  # its stacks point back at the context, and that cycle would keep them in memory
        forecast, request.forecast = request.forecast, None
    if not request.show_nested:
        return listing
    if forecast:
        with LOG.guard(forecast.current):
            for nested in forecast.descendants():
                for action, each in nested.entries():
                    listing[action].append(api.format_stack_resource(each))
            return listing
    request.as_stock = True
    return original(service, context, *args, **kwargs)


def preview(original: Callable[..., Any], update: Any) -> Any:
    current, updated = update.existing_stack, update.new_stack
    request = current.context.cache(Request)
    # Without stored resources there is no data to give the new template.
    if not request.as_stock and current.db_active_resources_get():
        # A change to an immutable property is an error, which Heat's own preview reports.
        with LOG.guard(current), contextlib.suppress(exception.NotSupported):
            _remember_lookups(current.context)
            with contextlib.ExitStack() as undo:
                forecast = Forecast(Rehearsal(request.show_nested, undo), current, updated).run()
            request.forecast = forecast
            LOG.changed(current, "forecast " + ", ".join(f"{len(v)} {k}" for k, v in forecast.actions.items()))
            return forecast.actions
    return original(update)


def _remember_lookups(context: Any) -> None:
    """Translation looks up each name and ID for every resource. These plugins live for this request only."""
    for client, finder in FINDERS.items():
        plugin = context.clients.client_plugin(client)
        if plugin is not None:
            setattr(plugin, finder, functools.lru_cache(maxsize=None)(getattr(plugin, finder)))


FIX = Fix(
    "A dry run lists what the real update would do.",
    wrappers={
        "heat.engine.service:EngineService.preview_update_stack": preview_update_stack,
        "heat.engine.update:StackUpdate.preview": preview,
        **read_only.WRAPPERS,
    },
    requires=[
        "heat.engine.resource:Resource._prepare_update_props",
        "heat.engine.resources.aws.autoscaling.autoscaling_group:AutoScalingGroup._create_template",
        "heat.engine.resources.aws.autoscaling.autoscaling_group:AutoScalingGroup._get_new_capacity",
        "heat.engine.resources.openstack.heat.resource_group:ResourceGroup._update_name_skiplist",
        "heat.engine.resources.stack_resource:StackResource._parse_nested_stack",
        "heat.engine.stack:Stack._get_best_existing_rsrc_db",
        "heat.engine.stack:Stack._previous_definition",
        "heat.engine.stack:Stack._resource_from_db_resource",
        "heat.engine.stk_defn:StackDefinition._resource_data",
        "heat.engine.stk_defn:StackDefinition._resources",
    ],
    probes="heat_fixes.probes.true_dry_run:PROBES",
)
