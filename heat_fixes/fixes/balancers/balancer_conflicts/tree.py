# SPDX-License-Identifier: Apache-2.0
"""Find a child's load balancer and what each part of one holds, and delete only what the stack has made."""

from __future__ import annotations

from typing import Any, Iterator

from heat.common import exception

from heat_fixes import FixLog
from heat_fixes.heatlib import database, deleting_first, deletions, retry, stock
from heat_fixes.heatlib.classes import Resource

LOG = FixLog("balancer_conflicts")
BALANCER, LISTENER, POOL = "OS::Octavia::LoadBalancer", "OS::Octavia::Listener", "OS::Octavia::Pool"
MEMBER, MONITOR = "OS::Octavia::PoolMember", "OS::Octavia::HealthMonitor"
POLICY, RULE = "OS::Octavia::L7Policy", "OS::Octavia::L7Rule"
# The start of the client's methods for each type.
PREFIXES = {
    BALANCER: "load_balancer",
    LISTENER: "listener",
    POOL: "pool",
    MONITOR: "health_monitor",
    POLICY: "l7policy",
}
# The properties by which a child names its parent, and the fields in which Octavia lists each kind of child.
PARENTS = {"loadbalancer": BALANCER, "listener": LISTENER, "pool": POOL, "l7policy": POLICY}
CHILDREN = {
    BALANCER: {"listeners": LISTENER, "pools": POOL},
    LISTENER: {"l7policies": POLICY},
    POLICY: {"rules": RULE},
    POOL: {"members": MEMBER},
}
_CLIENT = "octaviaclient.api.v2.octavia:OctaviaAPI."
REQUIRES = [
    *(f"{_CLIENT}{prefix}_{verb}" for prefix in PREFIXES.values() for verb in ("show", "delete")),
    _CLIENT + "l7policy_list",
    _CLIENT + "member_delete",
]


def show(resource: Resource, type_name: str, physical_id: str | None) -> Any:
    """Return what Octavia has, or None."""
    method = getattr(resource.client(), PREFIXES[type_name] + "_show")
    return retry.find(resource.client_plugin(), method, physical_id) if physical_id else None


def balancer_of(resource: Resource) -> Any:
    if stock.type_of(type(resource)) == BALANCER:
        return show(resource, BALANCER, resource.resource_id)
    key = next((key for key in PARENTS if resource.properties.get(key)), None)
    found = show(resource, PARENTS[key], resource.properties[key]) if key else None
    if found and key == "l7policy":
        found = show(resource, LISTENER, found["listener_id"])
    if found and key != "loadbalancer":
        found = show(resource, BALANCER, found["loadbalancers"][0]["id"])
    return found


def is_idle(resource: Resource) -> bool:
    """Return whether a conflict has another cause than a busy balancer. Raise if the balancer is in ERROR."""
    balancer = balancer_of(resource)
    if balancer and balancer["provisioning_status"] == "ERROR":
        raise _in_error(balancer)
    return bool(balancer) and balancer["provisioning_status"] == "ACTIVE"


def get_past_refused_deletion(child: Resource) -> None:
    """Octavia deletes no child of a balancer in ERROR, and that balancer only with its children."""
    balancer = balancer_of(child)
    status = balancer and balancer["provisioning_status"]
    if status == "ERROR":
        row = deletions.own_row(child, balancer["id"])
        if row is None or not deletions.is_leaving(child.context, row):
            raise _in_error(balancer)
        require_own_contents(child, BALANCER, balancer["id"])
        deleting_first.note(child, row)
        delete(child, BALANCER, balancer["id"])
    elif status == "ACTIVE" and stock.type_of(type(child)) == POOL:
        for policy_id in policies_that_use(child, child.resource_id):
            if database.resource_with_id(child.root_stack_id, policy_id) is None:
                raise exception.Error(f"L7 policy {policy_id}, which is not this stack's, uses the pool. Delete that.")


def policies_that_use(resource: Resource, pool_id: str) -> list[str]:
    policies = retry.call(resource.client().l7policy_list, redirect_pool_id=pool_id)["l7policies"]
    return [each["id"] for each in policies if each["redirect_pool_id"] == pool_id]


def require_own_contents(resource: Resource, type_name: str, physical_id: str) -> None:
    """Octavia deletes with a balancer, a listener or a pool all that it holds."""
    for kind, each in _contents(resource, type_name, physical_id):
        if deletions.own_row(resource, each) is None:
            raise exception.Error(
                f"{type_name} {physical_id} would have to be deleted with all that it holds, and {kind} {each} is not"
                " this stack's to delete. Delete it in Octavia yourself."
            )


def delete(resource: Resource, type_name: str, physical_id: str) -> None:
    """Ask once. If the balancer is busy, the caller comes here again."""
    with resource.client_plugin().ignore_conflict_and_not_found:
        if type_name == MEMBER:
            resource.client().member_delete(resource.properties[resource.POOL], physical_id)
        elif type_name == BALANCER:
            resource.client().load_balancer_delete(physical_id, cascade=True)
        else:
            getattr(resource.client(), PREFIXES[type_name] + "_delete")(physical_id)
        LOG.changed(resource, f"deletes {type_name} {physical_id} first")


def _contents(resource: Resource, type_name: str, physical_id: str) -> Iterator[tuple[str, str]]:
    found = show(resource, type_name, physical_id) if type_name in CHILDREN else None
    if found is None:
        return
    if found.get("healthmonitor_id"):
        yield MONITOR, found["healthmonitor_id"]
    for field, kind in CHILDREN[type_name].items():
        for child in found[field]:
            yield kind, child["id"]
            yield from _contents(resource, kind, child["id"])


def _in_error(balancer: Any) -> Exception:
    return exception.Error(
        f"Load balancer {balancer['id']} is in ERROR, so Octavia takes no change to it. Have it failed over, or mark"
        " its resource unhealthy to replace it."
    )
