# SPDX-License-Identifier: Apache-2.0
"""ExtraRoutes that are created or deleted at the same time all take effect.

Symptom: the stack completes, and a route is missing from its router, or is still there after its deletion.
Cause: each ExtraRoute reads the router's whole list of routes, and writes it back. Neutron has calls that add or
remove one.

After a failure, the next update compares an ExtraRoute or an ExtraRouteSet with its router.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping, Sequence

from heat.common import exception
from neutronclient.common import exceptions as neutron_errors

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import database, failures, gate, journal, removal, retry, rows, upkeep, verdicts
from heat_fixes.heatlib.classes import Resource, ResourceDefinition, Row

Route = Mapping[str, str]

LOG = FixLog("atomic_routes")
EXTENSION = "extraroute-atomic"


@failures.repairs(journal.ROUTES)
class ChangesOneRoute(failures.Repairable):
    """An ExtraRoute that leaves the router's other routes to Neutron."""

    def needs_replace_failed(self) -> bool:
        return not (_may_have_routes(self) and _can_be_atomic(self))

    def handle_create(self) -> Any:
        if not _can_be_atomic(self):
            return super().handle_create()
        router_id, route = self.properties[self.ROUTER_ID], _route(self)
        # Neutron would say nothing, and this resource would later delete a route that is somebody else's.
        if route in _routes_of(self, router_id) and not _takes_over(self):
            raise exception.Error("Route duplicates an existing route.")
        with _attempting(self, router_id, [route]):
            _add_own_route(self)
        journal.ROUTES.clear(self)
        return None

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> None:
        """A change to any property replaces it, so this only repairs."""
        if self._needs_repair:
            _add_own_route(self)

    def handle_delete(self) -> Any:
        if self.resource_id and any(_stays(self, row) for row in _others_with_its_route(self)):
            LOG.changed(self, "leaves its route to its successor")
            return None
        _remove_attempted(self)
        if not (self.resource_id and _can_be_atomic(self)):
            return super().handle_delete()
        # The property may be a name that no longer leads to the router.
        gate.remove_route(verdicts.on_its_own(self), self.resource_id.partition(":")[0], _route(self))
        LOG.noted(self, "removed only its own route")
        return None


@failures.repairs(journal.ROUTES)
class RepairsItsRoutes(failures.Repairable):
    """An ExtraRouteSet, which stock Heat cannot update again once it has failed."""

    properties: Any

    def needs_replace_failed(self) -> bool:
        return not _may_have_routes(self)

    def handle_create(self) -> Any:
        router_id = self.properties[self.ROUTER]
        with _attempting(self, router_id, _lacking(self, router_id, self.properties[self.ROUTES])):
            result = super().handle_create()
        journal.ROUTES.clear(self)
        return result

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        router_id = self.properties[self.ROUTER]
        wanted = json_snippet.properties(self.properties_schema, self.context)[self.ROUTES]
        if self._needs_repair:
            # Heat sends the difference from the old property, so that is made to say what the router has.
            own = [route for _, route in journal.ROUTES.items(self)] + (
                self.properties[self.ROUTES] if self.resource_id else []
            )
            present = [route for route in _routes_of(self, router_id) if route in own]
            actual = json_snippet.freeze(properties={self.ROUTER: router_id, self.ROUTES: present})
            self.properties = actual.properties(self.properties_schema, self.context)
        with _attempting(self, router_id, _lacking(self, router_id, wanted)):
            result = super().handle_update(json_snippet, tmpl_diff, prop_diff)
        self.resource_id_set(router_id)
        return result

    def handle_delete(self) -> Any:
        _remove_attempted(self)
        return super().handle_delete()


def _route(extra_route: Resource) -> dict[str, str]:
    return {key: extra_route.properties[key] for key in ("destination", "nexthop")}


def _physical_id(router_id: str, route: Route) -> str:
    return ":".join([router_id, route["destination"], route["nexthop"]])


def _own_id(extra_route: Resource) -> str:
    return _physical_id(extra_route.properties[extra_route.ROUTER_ID], _route(extra_route))


def _others_with_its_route(extra_route: Resource) -> list[Row]:
    """Return the other resources of the top stack that have the same route."""
    found = database.resources_with_id(extra_route.root_stack_id, extra_route.resource_id or _own_id(extra_route))
    return [row for row in found if row.id != extra_route.id]


def _stays(resource: Resource, row: Row) -> bool:
    return bool(row.action != resource.DELETE) and not rows.is_external(resource.context, row)


def _takes_over(new: Resource) -> bool:
    """Going back after a failed deletion makes a new resource for the route, while the old one still has that."""
    if not (new.stack.convergence and any(removal.is_removed(new, row) for row in _others_with_its_route(new))):
        return False
    new.resource_id_set(_own_id(new))  # first, so that a deletion that starts now leaves the route
    if any(rows.is_going(row.id) for row in _others_with_its_route(new)):
        new.resource_id_set(None)
    return bool(new.resource_id)


def _routes_of(resource: Resource, router_id: str) -> list[Route]:
    return retry.call(resource.client().show_router, router_id)["router"].get("routes") or []


def _lacking(resource: Resource, router_id: str, routes: Sequence[Route] | None) -> list[Route]:
    present = _routes_of(resource, router_id)
    return [route for route in routes or () if route not in present]


def _may_have_routes(owner: Resource) -> bool:
    return bool(owner.resource_id or journal.ROUTES.items(owner))


@contextlib.contextmanager
def _attempting(owner: Resource, router_id: str, routes: Sequence[Route]) -> Iterator[None]:
    """Note routes before they are added, since the reply may be lost. If they are refused, they were not added."""
    earlier = journal.ROUTES.items(owner)
    journal.ROUTES.record_each(owner, [([router_id, route], None) for route in routes])
    try:
        yield
    except (neutron_errors.BadRequest, exception.HeatException):
        if not earlier:
            journal.ROUTES.clear(owner)
        raise


def _add_own_route(extra_route: Resource) -> None:
    router_id, route = extra_route.properties[extra_route.ROUTER_ID], _route(extra_route)
    extra_route.client().add_extra_routes_to_router(router_id, {"router": {"routes": [route]}})
    extra_route.resource_id_set(_own_id(extra_route))
    LOG.noted(extra_route, "added only its own route")


def _remove_attempted(owner: Resource) -> None:
    for router_id, route in journal.ROUTES.items(owner):
        # The attempt may have failed, and an ExtraRoute may have made the route since.
        found = database.resources_with_id(owner.root_stack_id, _physical_id(router_id, route))
        if all(row.id == owner.id for row in found):
            gate.remove_route(verdicts.on_undoing(owner), router_id, route)


def _can_be_atomic(extra_route: Resource) -> bool:
    if retry.call(extra_route.client_plugin().has_extension, EXTENSION):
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
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("Concurrent ExtraRoutes overwrite each other"),
    mixins={"OS::Neutron::ExtraRoute": ChangesOneRoute, "OS::Neutron::ExtraRouteSet": RepairsItsRoutes},
    wrappers=upkeep.WRAPPERS,
    requires=[
        "heat.engine.clients.os.neutron:NeutronClientPlugin.has_extension",
        *retry.neutron_methods("add_extra_routes_to_router", "show_router"),
    ],
    needed=_rewrites_the_list,
)
