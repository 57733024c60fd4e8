# SPDX-License-Identifier: Apache-2.0
"""ExtraRoutes that are created or deleted at the same time all take effect.

Symptom: the stack completes, and a route is missing from its router, or is still there after its deletion.
Cause: each ExtraRoute reads the router's whole list of routes, and writes it back. Neutron has calls that add or
remove one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from heat.common import exception
from heat.engine import resource

from heat_fixes import Fix, FixLog, Origin, stand_ins

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

LOG = FixLog("atomic_routes")
EXTENSION = "extraroute-atomic"


class ChangesOneRoute(resource.Resource):
    """An ExtraRoute that leaves the router's other routes to Neutron."""

    def handle_create(self) -> Any:
        if not _can_be_atomic(self):
            return super().handle_create()
        router_id, route = self.properties[self.ROUTER_ID], _route(self)
        # Neutron would say nothing, and this resource would later delete a route that is somebody else's.
        if route in (self.client().show_router(router_id)["router"].get("routes") or ()):
            raise exception.Error("Route duplicates an existing route.")
        self.client().add_extra_routes_to_router(router_id, {"router": {"routes": [route]}})
        self.resource_id_set(f"{router_id}:{route['destination']}:{route['nexthop']}")
        LOG.changed(self, "added only its own route")
        return None

    def handle_delete(self) -> Any:
        if not (self.resource_id and _can_be_atomic(self)):
            return super().handle_delete()
        with self.client_plugin().ignore_not_found:
            body = {"router": {"routes": [_route(self)]}}
            self.client().remove_extra_routes_from_router(self.properties[self.ROUTER_ID], body)
            LOG.changed(self, "removed only its own route")
        return None


def _route(extra_route: Resource) -> dict[str, str]:
    return {key: extra_route.properties[key] for key in ("destination", "nexthop")}


def _can_be_atomic(extra_route: Resource) -> bool:
    with LOG.guard(extra_route):
        if extra_route.client_plugin().has_extension(EXTENSION):
            return True
        LOG.declined(extra_route, f"Neutron lacks the extension {EXTENSION}")
    return False


def _rewrites_the_list() -> bool:
    extra_route = stand_ins.resource(
        "OS::Neutron::ExtraRoute", router_id="r", destination="0.0.0.0/0", nexthop="10.0.0.1"
    )
    extra_route.handle_create()
    return extra_route.client().update_router.called


FIX = Fix(
    "ExtraRoutes that are created or deleted at the same time all take effect.",
    origin=Origin("Concurrent ExtraRoutes overwrite each other"),
    mixins={"OS::Neutron::ExtraRoute": ChangesOneRoute},
    requires=[
        "heat.engine.clients.os.neutron:NeutronClientPlugin.has_extension",
        "heat.engine.clients.os.neutron:nc.Client.add_extra_routes_to_router",
        "heat.engine.clients.os.neutron:nc.Client.remove_extra_routes_from_router",
        "heat.engine.clients.os.neutron:nc.Client.show_router",
    ],
    needed=_rewrites_the_list,
    probes="heat_fixes.probes.atomic_routes:PROBES",
)
