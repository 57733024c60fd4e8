# SPDX-License-Identifier: Apache-2.0
"""Heat compares a load balancer and its children with what Octavia has.

Symptoms: `stack check` passes although a member is gone. A pool stays sticky after `session_persistence` is dropped.
Anything whose update has failed is replaced, and so is a balancer that is given the address which it has.
Causes: these types have no check, and never ask Octavia whether they need replacing. A pool sends no None.
"""

from __future__ import annotations

import collections
from typing import Any, Mapping

from heat.common import exception

from heat_fixes import Effect, Fix, FixLog, Origin, runs
from heat_fixes.heatlib import failures, journal, retry, stock, upkeep
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition
from heat_fixes.heatlib.ports import port_addresses

LOG = FixLog("true_balancers")
TYPES = ("LoadBalancer", "Listener", "Pool", "PoolMember", "HealthMonitor", "L7Policy", "L7Rule")
GONE = ("PENDING_DELETE", "DELETED")
# The properties that Octavia fills in or rewrites, and whose change replaces a resource, with their fields there.
FIELDS = {
    "address": "address",
    "availability_zone": "availability_zone",
    "flavor": "flavor_id",
    "monitor_address": "monitor_address",
    "provider": "provider",
    "tenant_id": "project_id",
    "vip_address": "vip_address",
}


@failures.repairs(journal.PROPERTIES)
class AsksOctavia(failures.KeptUnlessBroken):
    """It is replaced only if it is gone, has never worked, is marked unhealthy, or really differs."""

    def handle_check(self) -> None:
        status = _status(self)
        if status == "ERROR" or status in GONE:
            raise exception.Error(f"Its provisioning_status in Octavia is {status}.")

    def needs_replace_failed(self) -> bool:
        with failures.failing_the_update(LOG, self):
            status = _status(self)
        # In ERROR, it may still pass traffic.
        return status in GONE or (status == "ERROR" and self.action == self.CREATE)

    def update_template_diff_properties(self, after_props: Properties, before_props: Properties) -> dict[str, Any]:
        changed = [key for key in FIELDS if after_props.get(key) and before_props.get(key) != after_props[key]]
        live = _live(self) if changed else None
        same = {key: after_props[key] for key in changed if live and is_same(key, after_props[key], live)}
        if same and runs.is_real(self.stack):
            LOG.changed(self, "is not replaced, since it already has its " + ", ".join(same))
        return super().update_template_diff_properties(after_props, collections.ChainMap(same, before_props))

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        changes = failures.with_unfinished_changes(self, json_snippet, prop_diff, lambda: _live_properties(self))
        if self._needs_repair and not changes and _status(self) == "ERROR":
            changes = {"admin_state_up": _live(self)["admin_state_up"]}  # any update has Octavia provision it again
        if "name" in changes and changes["name"] is None:
            changes["name"] = self.physical_resource_name()  # as after a create
        return super().handle_update(json_snippet, tmpl_diff, changes)


class ClearsItsPersistence(AsksOctavia):
    """A pool, which leaves each None out of its request. For `session_persistence`, that is the way to clear it."""

    def _resource_update(self, prop_diff: dict[str, Any]) -> None:
        if self.SESSION_PERSISTENCE not in prop_diff:
            super()._resource_update(prop_diff)
            return
        self.client().pool_set(self.resource_id, json={"pool": prop_diff})
        if prop_diff[self.SESSION_PERSISTENCE] is None:
            LOG.changed(self, "has its session_persistence cleared")


def is_same(key: str, wanted: str, live: Mapping[str, Any]) -> bool:
    present = live.get(FIELDS[key])
    if present and key.endswith("address"):
        return port_addresses.same_address(present, wanted)
    return bool(present == wanted)


def _live(resource: Resource) -> Any:
    if not resource.resource_id:
        return None
    # A member is found by its pool, which the new template may give otherwise, and Heat's check does not look up.
    with resource.frozen_properties() as properties:
        resource.translate_properties(properties, ignore_resolve_error=True)
        return retry.find(resource.client_plugin(), resource._show_resource)


def _live_properties(resource: Resource) -> dict[str, Any]:
    """Octavia calls the property `default_pool`, for instance, `default_pool_id`."""
    live = _live(resource) or {}
    return {**{key[: -len("_id")]: value for key, value in live.items() if key.endswith("_id")}, **live}


def _status(resource: Resource) -> str:
    live = _live(resource)
    return live["provisioning_status"] if live else "DELETED"


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("Octavia's types are never compared with Octavia"),
    mixins={**{f"OS::Octavia::{name}": AsksOctavia for name in TYPES}, "OS::Octavia::Pool": ClearsItsPersistence},
    wrappers=upkeep.WRAPPERS,
    adds=["handle_check"],
    requires=[
        "heat.engine.resource:Resource._show_resource",
        "heat.engine.resource:Resource.frozen_properties",
        "octaviaclient.api.v2.octavia:OctaviaAPI.pool_set",
    ],
    needed=lambda: not hasattr(stock.classes()["OS::Octavia::PoolMember"], "handle_check"),
    risks=[
        "A pool's `session_persistence` is cleared when its template drops it.",
    ],
    changes=[
        "`stack check` looks at load balancers and their listeners, pools, members and monitors. The next update"
        " replaces any of those that is gone, and has Octavia provision again any that is in `ERROR`.",
        "If the update of a load balancer or of one of its parts has failed, the next update repairs that resource"
        " and does not replace it.",
    ],
)
