"""`stack update --converge` leaves a port on its server.

Symptom: after --converge, or any update with observe_on_update, a running server has no port.
Causes: Nova sets the port's device_id, device_owner and dns_name. Heat takes that for drift from the
template's empty values, and blanks them. And it takes each address of a server for an interface, so a second
address, such as a floating one, looks like a stray interface and gets its port detached.
"""

from __future__ import annotations

from typing import Any

from heat.engine import resource

from heat_fixes import Fix, FixLog
from heat_fixes.helpers import database, patience, port_addresses

LOG = FixLog("keep_port_attachment")
# The cloud fills these in. If the template leaves one unset, Heat would send None, which Neutron refuses.
NEVER_NONE = ("dns_name", "propagate_uplink_status")


class StaysAttached(resource.Resource):
    def parse_live_resource_data(self, resource_properties: Any, resource_data: Any) -> Any:
        observed = super().parse_live_resource_data(resource_properties, resource_data)
        with LOG.guard(self):
            attached = resource_data["device_id"] and resource_data["device_owner"].startswith("compute:")
            if attached and not resource_properties[self.DEVICE_ID]:
                novas = [
                    key for key in (self.DEVICE_ID, self.DEVICE_OWNER, self.DNS_NAME) if not resource_properties[key]
                ]
                if self.stack.status == self.stack.IN_PROGRESS:  # not in a dry run
                    LOG.changed(self, "stays on its server; left alone " + ", ".join(novas))
                return {key: value for key, value in observed.items() if key not in novas}
        return observed

    def _update_properties_with_live_state(self, resource_properties: Any, live_properties: Any) -> None:
        with LOG.guard(self):
            unset = [key for key in NEVER_NONE if resource_properties.get(key) is None]
            live_properties = {key: value for key, value in live_properties.items() if key not in unset}
        super()._update_properties_with_live_state(resource_properties, live_properties)


class KeepsInterfaces(resource.Resource):
    def _update_properties_with_live_state(self, resource_properties: Any, live_properties: Any) -> None:
        # Heat would detach what it misreads, so the stored networks stand until the ports say otherwise.
        live_properties = {key: value for key, value in live_properties.items() if key != self.NETWORKS}
        with LOG.guard(self, "leaving networks alone"):
            live_properties[self.NETWORKS] = _live_networks(self, resource_properties)
        super()._update_properties_with_live_state(resource_properties, live_properties)
        with LOG.guard(self):
            # Translations are remembered by their place in the list, which may have just changed.
            remembered = resource_properties.translation.resolved_translations
            for key in [key for key in remembered if key.startswith(self.NETWORKS + ".")]:
                del remembered[key]


def _live_networks(server: Any, properties: Any) -> Any:
    """Return the stored networks that have an interface, and then the interfaces that are stray."""
    stored = properties[server.NETWORKS]
    if not stored or any(network.get("allocate_network") for network in stored):
        return stored  # Nova chose
    try:
        ports = patience.ask_neutron(server, "list_ports", device_id=server.resource_id)["ports"]
    except patience.NoAnswer:
        LOG.unsure(server, "keeps its interfaces")
        return stored
    # Of two ports that would do, the stray is the one that Heat has not seen before.
    seen = database.port_ids(server.data().get("internal_ports")) | database.port_ids(
        server.data().get("external_ports")
    )
    stray, matches = sorted(ports, key=lambda port: port["id"] not in seen), {}
    # The most exact first, so that a bare network does not take the port that another entry names.
    exactness = ("port", "fixed_ip", "subnet")
    for place, network in sorted(enumerate(stored), key=lambda entry: [not entry[1].get(key) for key in exactness]):
        port = next((port for port in stray if _satisfies(port, network)), None)
        if port:
            stray.remove(port)
            # As written: read a second time, each None in `network` would become an empty value.
            matches[place] = {**properties.data[server.NETWORKS][place], "port": port["id"]}
    if len(matches) == len(stored) and not stray:
        if server.stack.status == server.stack.IN_PROGRESS:  # not in a dry run
            LOG.changed(server, "keeps its interfaces, which match networks")
        return stored
    return [matches[place] for place in sorted(matches)] + [{"port": port["id"]} for port in stray]


def _satisfies(port: Any, network: Any) -> bool:
    if network.get("port"):
        return network["port"] == port["id"]
    if network.get("network") and network["network"] != port["network_id"]:
        return False
    request = {"subnet": network.get("subnet"), "ip_address": network.get("fixed_ip")}
    return not any(request.values()) or port_addresses.has_requested(port["fixed_ips"], [request])


FIX = Fix(
    "An update with --converge or observe_on_update does not take a port away from its server.",
    mixins={"OS::Neutron::Port": StaysAttached, "OS::Nova::Server": KeepsInterfaces},
    probes="heat_fixes.probes.keep_port_attachment:PROBES",
)
