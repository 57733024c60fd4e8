# SPDX-License-Identifier: Apache-2.0
"""Take addresses, a port or a floating IP from another resource of the same tree, which notes that as a loan."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence

import netaddr

from heat_fixes import FixLog
from heat_fixes.fixes.pass_on_addresses import kin, loans
from heat_fixes.helpers import attachments, database, patience, port_addresses

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource, Row

LOG = FixLog("pass_on_addresses")
_NEUTRON = "heat.engine.clients.os.neutron:nc.Client."
_CALLS = ("delete_port", "list_floatingips", "list_ports", "update_floatingip", "update_port")
REQUIRES = [*(_NEUTRON + call for call in _CALLS), attachments, kin, loans]


@dataclasses.dataclass
class Taker:
    """`succeeds` gets a row, and returns None, or the place that has the better right to what the row has."""

    resource: Resource
    succeeds: Callable[[Row], kin.Place | None]

    def addresses(self, network_id: str, addresses: Sequence[str], mac_address: str | None) -> None:
        if mac_address:
            spelling = str(netaddr.EUI(mac_address, dialect=netaddr.mac_unix_expanded))
            for port in self._ports(network_id=network_id, mac_address=spelling):
                self._delete(port)
        for address in addresses:
            for port in self._ports(network_id=network_id, fixed_ips=f"ip_address={netaddr.IPAddress(address)}"):
                self._strip(port, address)

    def port(self, port_id: str) -> None:
        """Detach a port that the template gives to both servers."""
        for port in self._ports(id=port_id):
            if self._borrow(port, kin.holders(self._root, port), "a port"):
                attachments.detach(self.resource, port["device_id"], port_id)

    def floating_ip(self, floating_ip: str) -> bool:
        """Return whether it is free, or has been lent. Neutron moves it without its being cleared."""
        for live in self._floating_ips(id=floating_ip):
            if not live["port_id"]:
                return True
            for port in self._ports(id=live["port_id"]):
                rows = kin.owners(self._root, port) + kin.holders(self._root, port)
                return self._borrow(port, rows, "a floating IP")
        return False

    def _strip(self, port: Mapping[str, Any], address: str) -> None:
        if not self._borrow(port, self._owners(port), "an IP address"):
            return
        neutron = self.resource.client("neutron")
        for each in self._floating_ips(port_id=port["id"]):
            if port_addresses.same_address(each["fixed_ip_address"], address):  # or Neutron refuses
                neutron.update_floatingip(each["id"], {"floatingip": {"port_id": None}})
        rest = [each for each in port["fixed_ips"] if not port_addresses.same_address(each["ip_address"], address)]
        neutron.update_port(port["id"], {"port": {"fixed_ips": rest}})

    def _delete(self, port: Mapping[str, Any]) -> None:
        """A member may not change a port's MAC address, so only its deletion frees that."""
        servers = database.servers_given(self._root, port["id"])
        servers += database.servers_given(self._root, port["id"], database.INTERNAL_PORTS)
        if port["device_id"] and port["device_id"] not in [row.physical_id for row in servers]:
            return  # nothing could attach it there again
        if self._borrow(port, self._owners(port), "a MAC address"):
            if port["device_id"]:
                attachments.free_for_deletion(self.resource, port["device_id"], port["id"])
            self.resource.client("neutron").delete_port(port["id"])

    def _owners(self, port: Mapping[str, Any]) -> list[Row]:
        """A Port that is replaced by itself is left to Heat, which strips and restores it in its own way."""
        own_place = (self.resource.stack.id, self.resource.name, port["id"])
        return [row for row in kin.owners(self._root, port) if (row.stack_id, row.name, row.physical_id) != own_place]

    def _borrow(self, port: Mapping[str, Any], rows: Sequence[Row], what: str) -> bool:
        for row in rows:
            place = self.succeeds(row)
            if place:
                with kin.loaded(self.resource.context, row) as lender:
                    # What has gone back to an older resource stays there if that fails.
                    loans.note(lender, port, place if self.resource.id > row.id else None)
                LOG.changed(self.resource, f"takes {what} from {row.name} [{row.physical_id}]")
                return True
        return False

    def _ports(self, **query: str) -> list[Any]:
        return patience.ask_neutron(self.resource, "list_ports", **query)["ports"]

    def _floating_ips(self, **query: str) -> list[Any]:
        reply = patience.ask_neutron(self.resource, "list_floatingips", **query)
        return reply["floatingips"] if reply else []  # a Neutron without routers

    @property
    def _root(self) -> str:
        return self.resource.root_stack_id
