# SPDX-License-Identifier: Apache-2.0
"""Make a port what it was when it was saved. Each step can be repeated."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple

import netaddr
from neutronclient.common import exceptions as neutron_errors
from oslo_utils import netutils

from heat_fixes import FixLog
from heat_fixes.heatlib import database, gate, retry, rows, verdicts
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import attachments, lookups, saved_ports
from heat_fixes.heatlib.ports.saved_ports import SavedPort

REQUIRES = [*retry.neutron_methods("create_port", "post", "replace_tag", "update_floatingip")]


class Missing(NamedTuple):
    """What a saved port no longer has."""

    port: bool  # it is gone altogether
    fixed_ips: list[Any]
    server: bool


def what_is_missing(saved: SavedPort, live: Any, server_id: str | None) -> Missing:
    """Compare a saved port with Neutron's, which is None if it is gone. It belongs on the server, if one is given."""
    if live is None:
        return Missing(True, saved["fixed_ips"], bool(server_id))
    fixed_ips = [each for each in saved["fixed_ips"] if each not in live["fixed_ips"]]
    return Missing(False, fixed_ips, bool(server_id) and live["device_id"] != server_id)


def restore(
    log: FixLog, owner: Resource, saved: SavedPort, live: Any, server_id: str | None, create: Callable[[], Any]
) -> Any:
    """Give a port all that it is missing, and return it. The caller has freed its addresses.

    `create` is called if the port is gone. It calls `create_again`, and records the new ID where Heat has the old.
    """
    missing = what_is_missing(saved, live, server_id)
    if missing.port:
        live = create()
    elif missing.fixed_ips:
        gate.set_fixed_ips(verdicts.on_undoing(owner), live["id"], live["fixed_ips"] + missing.fixed_ips)
        log.changed(owner, f"has the addresses of port {live['id']} back")
    if missing.server:
        attachments.attach(owner, str(server_id), live["id"])
        log.changed(owner, f"has port {live['id']} attached again")
    _restore_the_rest(owner, saved, live["id"])
    return live


def create_again(resource: Resource, saved: SavedPort) -> Any:
    """Return a new port like a saved one. It has other addresses if Neutron lets nobody choose."""
    settings = {key: saved[key] for key in saved_ports.SETTINGS if saved.get(key) is not None}
    if saved.get("device_owner") and not saved["device_owner"].startswith("compute:"):
        settings["device_owner"] = saved["device_owner"]
    addresses = {"mac_address": saved["mac_address"], "fixed_ips": [_request(ip, saved) for ip in saved["fixed_ips"]]}
    try:
        return resource.client("neutron").create_port({"port": {**settings, **addresses}})["port"]
    except neutron_errors.Forbidden:
        # On another project's network, a member chooses no more than this.
        plain = {key: settings[key] for key in ("network_id", "name", "security_groups") if key in settings}
        return resource.client("neutron").create_port({"port": plain})["port"]


def _restore_the_rest(resource: Resource, saved: SavedPort, port_id: str) -> None:
    """Give a port that has its addresses its tags and port forwardings, and those of its floating IPs that are free."""
    neutron, live = resource.client("neutron"), retry.call(resource.client("neutron").show_port, port_id)["port"]
    tags = {*(saved.get("tags") or ()), *live.get("tags", ())}
    if tags != set(live.get("tags", ())):
        neutron.replace_tag("ports", port_id, {"tags": sorted(tags)})
    for floating_ip, address in saved["floating_ips"].items():
        if any(each["port_id"] is None for each in lookups.floating_ips(resource, id=floating_ip)):
            associate(resource, floating_ip, live, address)
    for floating_ip, forwardings in saved.get("port_forwardings", {}).items():
        _restore_forwardings(resource, floating_ip, forwardings, live)


def associate(resource: Resource, floating_ip: str, port: Mapping[str, Any], address: str) -> None:
    association = {"port_id": port["id"]}
    if any(each["ip_address"] == address for each in port["fixed_ips"]):
        association["fixed_ip_address"] = address
    resource.client("neutron").update_floatingip(floating_ip, {"floatingip": association})


def _request(fixed_ip: Mapping[str, str], port: Mapping[str, Any]) -> Mapping[str, str]:
    """Neutron refuses to be asked for an address that it derives from the MAC address."""
    address = fixed_ip["ip_address"]
    if netutils.is_valid_ipv6(address):
        prefix = str(netaddr.IPNetwork(f"{address}/64").cidr)
        if netutils.get_ipv6_addr_by_EUI64(prefix, port["mac_address"]) == netaddr.IPAddress(address):
            return {"subnet_id": fixed_ip["subnet_id"]}
    return fixed_ip


def _restore_forwardings(resource: Resource, floating_ip: str, saved: list[Any], port: Mapping[str, Any]) -> None:
    present = saved_ports.forwardings(resource, floating_ip)
    if present is None:
        return
    for old in saved:
        # Neutron shows a single port also as a range, and takes only one of the two.
        unwanted = ("internal_port_range", "external_port_range") if old.get("external_port") else ()
        request = {key: value for key, value in old.items() if value is not None and key not in ("id", *unwanted)}
        request["internal_port_id"] = port["id"]
        new = next((each for each in present if request.items() <= each.items()), None)
        if new is None:
            path = f"/floatingips/{floating_ip}/port_forwardings"
            new = resource.client("neutron").post(path, {"port_forwarding": request})["port_forwarding"]
        row = database.resource_with_id(resource.root_stack_id, old["id"])
        forwarding = rows.load(resource.context, row) if row and new["id"] != old["id"] else None
        if forwarding:
            forwarding.resource_id_set(new["id"])
