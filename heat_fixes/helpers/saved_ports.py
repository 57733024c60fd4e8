# SPDX-License-Identifier: Apache-2.0
"""Save a port, free its addresses for another, and make it what it was. Each step can be repeated."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Dict, Iterator, Mapping

import netaddr
from neutronclient.common import exceptions as neutron_exceptions
from oslo_utils import netutils

from heat_fixes.helpers import attachments, database, lookups, patience, port_addresses, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

# FIELDS of the port, with "floating_ips" and "port_forwardings". One that release 1.1.0 saved has fewer fields.
SavedPort = Dict[str, Any]

_NEUTRON = "heat.engine.clients.os.neutron:nc.Client."
_CALLS = ("create_port", "delete_port", "get", "post", "replace_tag", "update_floatingip", "update_port")
REQUIRES = [*(_NEUTRON + call for call in _CALLS), attachments, database, lookups, succession]

# What a new port is asked to have, where the old one had a value.
SETTINGS = (
    "admin_state_up",
    "allowed_address_pairs",
    "binding:profile",
    "binding:vnic_type",
    "description",
    "device_profile",
    "dns_domain",
    "dns_name",
    "extra_dhcp_opts",
    "hardware_offload_type",
    "hints",
    "name",
    "network_id",
    "numa_affinity_policy",
    "port_security_enabled",
    "propagate_uplink_status",
    "qos_policy_id",
    "security_groups",
    "trusted",
)
FIELDS = ("id", "device_id", "device_owner", "mac_address", "fixed_ips", "tags", *SETTINGS)
# Nova puts these into a binding profile when it attaches a port, and takes them out when it detaches it.
NOVAS_PROFILE_KEYS = (
    "allocation",
    "card_serial_number",
    "device_mac_address",
    "pci_slot",
    "pci_vendor_info",
    "pf_mac_address",
    "physical_network",
    "vf_num",
)


def save(asker: Resource, port: Mapping[str, Any]) -> SavedPort:
    saved = {key: port.get(key) for key in FIELDS}
    profile = saved["binding:profile"] or {}
    saved["binding:profile"] = {key: profile[key] for key in profile if key not in NOVAS_PROFILE_KEYS} or None
    floating_ips = lookups.floating_ips(asker, port_id=port["id"])
    saved["floating_ips"] = {each["id"]: each["fixed_ip_address"] for each in floating_ips}
    saved["port_forwardings"] = dict(_forwardings_to(asker, port))
    return saved


def strip(asker: Resource, port_id: str, address: str) -> None:
    """Take one IP address from a port. Neutron deletes the port forwardings to it."""
    neutron = asker.client("neutron")
    with asker.client_plugin("neutron").ignore_not_found:
        for each in lookups.floating_ips(asker, port_id=port_id):
            if port_addresses.same_address(each["fixed_ip_address"], address):  # or Neutron refuses
                neutron.update_floatingip(each["id"], {"floatingip": {"port_id": None}})
        port = lookups.port(asker, port_id)
        if port:
            rest = [each for each in port["fixed_ips"] if not port_addresses.same_address(each["ip_address"], address)]
            neutron.update_port(port_id, {"port": {"fixed_ips": rest}})


def can_be_deleted(asker: Resource, port: Mapping[str, Any]) -> bool:
    """Return whether the port can be deleted now, and be made again afterwards."""
    if port.get("trunk_details"):
        return False
    if not port["device_id"]:
        return True
    return is_on_a_server(port) and not attachments.is_locked(asker, port["device_id"])


def is_on_a_server(port: Mapping[str, Any]) -> bool:
    return bool(port["device_id"] and port["device_owner"].startswith("compute:"))


def delete(asker: Resource, port: Mapping[str, Any]) -> None:
    """A member may not change a port's MAC address, so only its deletion frees that."""
    with asker.client_plugin("neutron").ignore_not_found:
        if port["device_id"]:
            attachments.free_for_deletion(asker, port["device_id"], port["id"])
        asker.client("neutron").delete_port(port["id"])


def with_ip_address(asker: Resource, network_id: str, address: str) -> list[Any]:
    return lookups.ports(asker, network_id=network_id, fixed_ips=f"ip_address={netaddr.IPAddress(address)}")


def with_mac_address(asker: Resource, network_id: str, address: str) -> list[Any]:
    spelling = str(netaddr.EUI(address, dialect=netaddr.mac_unix_expanded))
    return lookups.ports(asker, network_id=network_id, mac_address=spelling)


def is_left_over(asker: Resource, port: Mapping[str, Any], name: str | None) -> bool:
    """Return whether Heat asked for a port under a name, and never got the reply with its ID.

    Only ask this of a port with an address that was free just before: the name alone proves nothing.
    """
    if port["device_id"] or port["name"] != name:
        return False
    root = asker.root_stack_id
    servers = database.servers_given(root, port["id"], database.INTERNAL_PORTS)
    return not (servers or database.resource_with_id(root, port["id"]))


def restore_addresses(asker: Resource, saved: SavedPort, live: Mapping[str, Any]) -> None:
    missing = [each for each in saved["fixed_ips"] if each not in live["fixed_ips"]]
    if missing:
        asker.client("neutron").update_port(live["id"], {"port": {"fixed_ips": live["fixed_ips"] + missing}})


def create_again(asker: Resource, saved: SavedPort, may_differ: bool = False) -> Any:
    """Return a new port like a saved one. With `may_differ`, it has other addresses if Neutron lets nobody choose."""
    settings = {key: saved[key] for key in SETTINGS if saved.get(key) is not None}
    if saved.get("device_owner") and not saved["device_owner"].startswith("compute:"):
        settings["device_owner"] = saved["device_owner"]
    addresses = {"mac_address": saved["mac_address"], "fixed_ips": [_request(ip, saved) for ip in saved["fixed_ips"]]}
    try:
        return asker.client("neutron").create_port({"port": {**settings, **addresses}})["port"]
    except neutron_exceptions.Forbidden:
        if not may_differ:
            raise
    # On another project's network, a member chooses no more than this.
    plain = {key: settings[key] for key in ("network_id", "name", "security_groups") if key in settings}
    return asker.client("neutron").create_port({"port": plain})["port"]


def restore_the_rest(asker: Resource, saved: SavedPort, port_id: str) -> None:
    """Give a port that has its addresses its tags and port forwardings, and those of its floating IPs that are free."""
    neutron, live = asker.client("neutron"), patience.insist(asker.client("neutron").show_port, port_id)["port"]
    tags = {*(saved.get("tags") or ()), *live.get("tags", ())}
    if tags != set(live.get("tags", ())):
        neutron.replace_tag("ports", port_id, {"tags": sorted(tags)})
    for floating_ip, address in saved["floating_ips"].items():
        if any(each["port_id"] is None for each in lookups.floating_ips(asker, id=floating_ip)):
            associate(asker, floating_ip, live, address)
    for floating_ip, forwardings in saved.get("port_forwardings", {}).items():
        _restore_forwardings(asker, floating_ip, forwardings, live)


def associate(asker: Resource, floating_ip: str, port: Mapping[str, Any], address: str) -> None:
    association = {"port_id": port["id"]}
    if any(each["ip_address"] == address for each in port["fixed_ips"]):
        association["fixed_ip_address"] = address
    asker.client("neutron").update_floatingip(floating_ip, {"floatingip": association})


def _request(fixed_ip: Mapping[str, str], port: Mapping[str, Any]) -> Mapping[str, str]:
    """Neutron refuses to be asked for an address that it derives from the MAC address."""
    address = fixed_ip["ip_address"]
    if netutils.is_valid_ipv6(address):
        prefix = str(netaddr.IPNetwork(f"{address}/64").cidr)
        if netutils.get_ipv6_addr_by_EUI64(prefix, port["mac_address"]) == netaddr.IPAddress(address):
            return {"subnet_id": fixed_ip["subnet_id"]}
    return fixed_ip


def _forwardings_to(asker: Resource, port: Mapping[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Neutron lists port forwardings only by their floating IP."""
    addresses = [each["ip_address"] for each in port["fixed_ips"]]
    for floating_ip in lookups.floating_ips(asker, project_id=asker.context.project_id):
        if any(each["internal_ip_address"] in addresses for each in floating_ip.get("port_forwardings", ())):
            own = [
                each for each in _forwardings(asker, floating_ip["id"]) or () if each["internal_port_id"] == port["id"]
            ]
            yield floating_ip["id"], own


def _forwardings(asker: Resource, floating_ip: str) -> Any:
    """Return None if the floating IP is gone."""
    reply = patience.ask_neutron(asker, "get", f"/floatingips/{floating_ip}/port_forwardings")
    return reply and reply["port_forwardings"]


def _restore_forwardings(asker: Resource, floating_ip: str, saved: list[Any], port: Mapping[str, Any]) -> None:
    present = _forwardings(asker, floating_ip)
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
            new = asker.client("neutron").post(path, {"port_forwarding": request})["port_forwarding"]
        row = database.resource_with_id(asker.root_stack_id, old["id"])
        if row and new["id"] != old["id"]:
            with succession.loaded(asker.context, row) as forwarding:
                forwarding.resource_id_set(new["id"])
