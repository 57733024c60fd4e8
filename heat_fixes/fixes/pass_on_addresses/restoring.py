# SPDX-License-Identifier: Apache-2.0
"""Make a lender's port what it was. Each step looks first, so it may be taken twice."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Mapping

import netaddr
from neutronclient.common import exceptions as neutron_exceptions
from oslo_utils import netutils

from heat_fixes import FixLog
from heat_fixes.fixes.pass_on_addresses import kin, loans, taking
from heat_fixes.helpers import database, given_ports, patience, references

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

LOG = FixLog("pass_on_addresses")
REQUIRES = [
    "heat.engine.clients.os.neutron:nc.Client.create_port",
    "heat.engine.clients.os.neutron:nc.Client.show_port",
    "heat.engine.clients.os.nova:NovaClientPlugin.check_interface_attach",
    "heat.engine.clients.os.nova:NovaClientPlugin.interface_attach",
    "heat.engine.resource:Resource._rsrc_prop_data_id",
    "heat.engine.resource:Resource._stored_properties_data",
    "heat.engine.resource:Resource.has_interface",
    "heat.engine.resources.openstack.nova.server:Server._data_update_ports",
    taking,
]


def restore(taker: taking.Taker, loan: loans.Loan) -> None:
    lender = taker.resource
    server = _server_that_misses(lender, loan)
    live = _show(lender, loan.port["id"])
    if kin.is_going(lender):  # asked only now, since that may be why the port is gone
        return
    if live is None:
        if _is_given(lender, loan) or not (server or _is_lender(lender, loan)):
            return
        live = _make_again(taker, loan, server)
    elif not _is_given(lender, loan):
        _restore_addresses(taker, loan, live)
    if server and live["device_id"] != server.physical_id:
        taker.port(live["id"])
        lender.client_plugin("nova").interface_attach(server.physical_id, live["id"])
        lender.client_plugin("nova").check_interface_attach(server.physical_id, live["id"])
        LOG.changed(lender, f"is wired again, with port {live['id']}")
    for floating_ip, address in loan.floating_ips.items():
        _restore_floating_ip(taker, floating_ip, live["id"], address)


def _show(asker: Resource, port_id: str) -> Any:
    reply = patience.ask_neutron(asker, "show_port", port_id)
    return reply and reply["port"]


def _is_lender(lender: Resource, loan: loans.Loan) -> bool:
    return bool(lender.resource_id == loan.port["id"])


def _is_given(lender: Resource, loan: loans.Loan) -> bool:
    """Return whether a server got the port from its template, so that it is somebody else's to mend."""
    if lender.has_interface(given_ports.INSTANCE):  # no address is ever taken from a port of its own
        return True
    given = given_ports.ports_in(lender._stored_properties_data, given_ports.SERVER)
    return loan.port["id"] in given or loan.port["name"] in given


def _server_that_misses(lender: Resource, loan: loans.Loan) -> Row | None:
    """Return the server that had the port, if it still counts on it, and Nova can attach it there."""
    device_id = loan.port["device_id"]
    if _is_lender(lender, loan):
        rows = database.servers_given(lender.root_stack_id, loan.port["id"])
    else:
        rows = [row for row in database.resources_of(lender.stack.id) if row.id == lender.id]
    for row in rows:
        if device_id and row.physical_id == device_id:
            server = patience.ask(lender.client_plugin("nova"), lender.client("nova").servers.get, device_id)
            return row if server and server.status not in ("ERROR", "DELETED", "SOFT_DELETED") else None
    return None


def _restore_addresses(taker: taking.Taker, loan: loans.Loan, live: Mapping[str, Any]) -> None:
    missing = [each for each in loan.port["fixed_ips"] if each not in live["fixed_ips"]]
    if missing:
        taker.addresses(live["network_id"], [each["ip_address"] for each in missing], None)
        taker.resource.client("neutron").update_port(live["id"], {"port": {"fixed_ips": live["fixed_ips"] + missing}})
        LOG.changed(taker.resource, "has its addresses again")


def _make_again(taker: taking.Taker, loan: loans.Loan, server: Row | None) -> Any:
    """Nova deletes a port of its own when it detaches it, and a port is deleted for its MAC address."""
    lender, old = taker.resource, loan.port
    taker.addresses(old["network_id"], [each["ip_address"] for each in old["fixed_ips"]], old["mac_address"])
    settings = {key: old[key] for key in loans.SETTINGS + loans.SETTINGS_OF_EXTENSIONS if old[key] is not None}
    exact = {"mac_address": old["mac_address"], "fixed_ips": [_request(each, old) for each in old["fixed_ips"]]}
    try:
        port = lender.client("neutron").create_port({"port": {**settings, **exact}})["port"]
    except neutron_exceptions.Forbidden:  # on another project's network, a member chooses no more than this
        plain = {key: settings[key] for key in ("network_id", "name", "security_groups") if key in settings}
        port = lender.client("neutron").create_port({"port": plain})["port"]

    renewed = {**old, "id": port["id"], "fixed_ips": port["fixed_ips"], "mac_address": port["mac_address"]}
    loans.store(lender, dataclasses.replace(loan, port=renewed))
    loans.forget(lender, loan)
    if _is_lender(lender, loan):
        lender.resource_id_set(port["id"])
        if server:
            _tell_server(lender, server, old["id"], port["id"])
    else:
        lender._data_update_ports(old["id"], "delete", database.EXTERNAL_PORTS.key)
        lender._data_update_ports(old["id"], "delete")
        lender._data_update_ports(port["id"], "add")  # Nova would not delete it with the server
    return port


def _request(fixed_ip: Mapping[str, str], port: Mapping[str, Any]) -> Mapping[str, str]:
    """Neutron refuses to be asked for an address that it derives from the MAC address."""
    address = fixed_ip["ip_address"]
    if netutils.is_valid_ipv6(address):
        prefix = str(netaddr.IPNetwork(f"{address}/64").cidr)
        if netutils.get_ipv6_addr_by_EUI64(prefix, port["mac_address"]) == netaddr.IPAddress(address):
            return {"subnet_id": fixed_ip["subnet_id"]}
    return fixed_ip


def _tell_server(port: Resource, row: Row, old_id: str, new_id: str) -> None:
    """Its next update would otherwise attach the port that it already has."""
    with kin.loaded(port.context, row) as server:
        for network in references.values_at(server._stored_properties_data, "networks", "*"):
            if network.get("port") == old_id:
                network["port"] = new_id
        server._rsrc_prop_data_id = None
        server.store()
        server._data_update_ports(old_id, "delete", database.EXTERNAL_PORTS.key)
        server._data_update_ports(new_id, "add", database.EXTERNAL_PORTS.key)


def _restore_floating_ip(taker: taking.Taker, floating_ip: str, port_id: str, address: str) -> None:
    neutron = taker.resource.client("neutron")
    if neutron.list_floatingips(id=floating_ip, port_id=port_id)["floatingips"] or not taker.floating_ip(floating_ip):
        return
    association = {"port_id": port_id}
    if any(each["ip_address"] == address for each in _show(taker.resource, port_id)["fixed_ips"]):
        association["fixed_ip_address"] = address
    neutron.update_floatingip(floating_ip, {"floatingip": association})
    LOG.changed(taker.resource, "has its floating IP again")
