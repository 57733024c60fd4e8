"""A group's unchanged ports survive the group's updates.

Symptom: growing a group takes the networks away from its servers, or fails with "Cannot update the fixed_ips".
Cause: any update of a group updates every member, a REPLACE_ALWAYS port is replaced on every update,
and Heat strips the old port of its addresses first.

That replacement also repairs things, by accident. So a port is kept only if nothing needs repair.
"""

from __future__ import annotations

import copy
from typing import Any

import netaddr
from heat.engine import resource
from heat.objects import resource as resource_objects
from heat.objects import stack as stack_objects

from heat_fixes import Fix, FixLog, stock
from heat_fixes.helpers import database, groups, port_holders, references
from heat_fixes.helpers.groups import POLICY, always_replaced

LOG = FixLog("keep_group_ports")


def reason_to_replace(port: Any, after: Any, before: Any, after_props: Any, before_props: Any) -> str | None:
    """Return why a REPLACE_ALWAYS port under a group cannot be kept, or None."""
    if port.resource_id is None or port.state == (port.CHECK, port.FAILED):
        return "it is unhealthy"
    change = after.freeze() - before
    if change.metadata_changed() or (change.properties_changed() and before_props != after_props):
        return "its definition changed"
    if port._restored:
        return "it was stripped, and may have lost its floating IP"
    if before_props[port.DEVICE_ID] != after_props[port.DEVICE_ID]:
        return "observing it would take it from its device"
    live = None
    with port.client_plugin().ignore_not_found:
        live = port.client().show_port(port.resource_id)["port"]
    if live is None or live["status"] == "ERROR":
        return "it is gone or in ERROR"
    if _lost_addresses(port, live, after_props):
        return "it has lost an address"
    server_id = live["device_id"] if live["device_owner"].startswith("compute:") else ""
    if server_id and not issubclass(port.stack.env.get_class_to_instantiate("OS::Nova::Server"), TakesOverPorts):
        holder = database.resource_with_id(port.root_stack_id, server_id)
        if holder and port_holders.is_dropped(port.stack, holder):
            return "another plugin's server would not take it over"
    return port_holders.obstacle(port, server_id)


def _lost_addresses(port: Any, live: Any, properties: Any) -> bool:
    addresses = {each["ip_address"] for each in live["fixed_ips"]}
    if addresses:
        return len(addresses) < len(properties[port.FIXED_IPS] or ()) or not _pinned(port, properties) <= addresses
    if properties.get("no_fixed_ips") or live.get("ip_allocation") == "deferred":
        return False
    return bool(port.client().show_network(live["network_id"])["network"]["subnets"])


def _pinned(port: Any, properties: Any) -> set[str]:
    given = (each.get(port.FIXED_IP_IP_ADDRESS) for each in properties[port.FIXED_IPS] or ())
    return {str(netaddr.IPAddress(address)) for address in given if address}  # as Neutron spells them


class KeptInGroups(resource.Resource):
    _kept = False  # true while _needs_update asks needs_replace
    _restored = False
    _new_properties: Any = None

    def _prepare_update_props(self, after: Any, before: Any) -> Any:
        with LOG.guard(self):
            stored = references.raw_properties(before)
            if always_replaced(stored):
                # Observing writes the live state into the definition, which would then look changed.
                before = before.freeze(properties=copy.deepcopy(stored))
        return super()._prepare_update_props(after, before)

    def _needs_update(self, after: Any, before: Any, after_props: Any, before_props: Any, *args: Any, **kw: Any) -> Any:
        self._new_properties = after_props
        with LOG.guard(self):
            if always_replaced(after_props) and groups.under_group(self.context, self.stack):
                reason = reason_to_replace(self, after, before, after_props, before_props)
                self._kept = reason is None
                if self.stack.status != self.stack.IN_PROGRESS:
                    pass  # a dry run
                elif reason:
                    LOG.declined(self, reason)
                else:
                    LOG.changed(self, f"kept, in spite of its {POLICY}")
        try:
            return super()._needs_update(after, before, after_props, before_props, *args, **kw)
        finally:
            self._kept = False

    def needs_replace(self, after_props: Any) -> bool:
        return not self._kept and super().needs_replace(after_props)

    def prepare_for_replace(self) -> None:
        # Heat strips a port so that its successor can take its addresses. Neutron refuses if it has a floating IP.
        with LOG.guard(self):
            floating_ips = _own_floating_ips(self)
            if floating_ips and not _pinned(self, self._new_properties):
                LOG.changed(self, "keeps its addresses until its floating IP has moved to the new port")
                return
            # A port that is replaced on every update gets its floating IP back even if this one is undone.
            if floating_ips and always_replaced(self._stored_properties_data):
                for floating_ip in floating_ips:
                    self.client().update_floatingip(floating_ip, {"floatingip": {"port_id": None}})
                LOG.changed(self, "released its floating IP, which moves to the new port")
        super().prepare_for_replace()

    def restore_prev_rsrc(self, convergence: bool = False) -> None:
        with LOG.guard(self):
            if convergence and groups.under_group(self.context, self.stack):
                self._restored = "port_fip" in self.data()
                if not self._restored:
                    return  # never stripped, and its successor cannot be while it has the floating IP
        super().restore_prev_rsrc(convergence)


def _own_floating_ips(port: Any) -> list[str]:
    """Return the floating IPs of a port under a group, if Heat will move all of them."""
    if port.resource_id is None or not groups.under_group(port.context, port.stack):
        return []
    found = [each["id"] for each in port.client().list_floatingips(port_id=port.resource_id)["floatingips"]]
    rows = resource_objects.Resource.get_all_by_root_stack(port.context, port.root_stack_id, None) if found else {}
    users = repr([(row.physical_resource_id, row.properties_data) for row in rows.values()])
    return found if all(each in users for each in found) else []


class TakesOverPorts(resource.Resource):
    """A server that is renamed in the template is made while the old one still holds the kept port."""

    def handle_create(self) -> Any:
        with LOG.guard(self):
            _take_over(self, self.properties[self.NETWORKS])
        return super().handle_create()

    def handle_update(self, json_snippet: Any, tmpl_diff: Any, prop_diff: Any) -> Any:
        with LOG.guard(self):
            _take_over(self, prop_diff.get(self.NETWORKS))
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


def _take_over(server: Any, networks: Any) -> None:
    for port_id in filter(None, (network.get(server.NETWORK_PORT) for network in networks or ())):
        if not _is_keepable(server, port_id):
            continue
        device_id = server.client("neutron").show_port(port_id)["port"]["device_id"]
        holder = database.resource_with_id(server.root_stack_id, device_id) if device_id else None
        if holder and holder.id != server.id and (holder.replaced_by or port_holders.is_dropped(server.stack, holder)):
            nova = server.client_plugin()
            with nova.ignore_conflict_and_not_found:  # the legacy engine may be deleting it already
                nova.interface_detach(device_id, port_id)
            nova.check_interface_detach(device_id, port_id)
            LOG.changed(server, f"takes over the port of {holder.name}")


def _is_keepable(server: Any, port_id: str) -> bool:
    row = database.resource_with_id(server.root_stack_id, port_id)
    if not (row and always_replaced(resource_objects.Resource.get_obj(server.context, row.id).properties_data)):
        return False
    return groups.under_group(server.context, stack_objects.Stack.get_by_id(server.context, row.stack_id))


def _has_the_policy() -> bool:
    return POLICY in stock.classes()["OS::Neutron::Port"].properties_schema


FIX = Fix(
    "Under a group, a REPLACE_ALWAYS port that is unchanged and healthy is kept.",
    mixins={"OS::Neutron::Port": KeptInGroups, "OS::Nova::Server": TakesOverPorts},
    requires=["heat.engine.resource:Resource._stored_properties_data"],
    needed=_has_the_policy,
    probes="heat_fixes.probes.keep_group_ports:PROBES",
)
