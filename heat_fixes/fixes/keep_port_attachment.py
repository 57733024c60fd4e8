"""`stack update --converge` leaves a port on its server.

Symptom: after --converge, or any update with observe_on_update, a running server has no port.
Causes: Nova sets the port's device_id and device_owner. Heat takes that for drift from the template's
empty values, and blanks them. And it takes each address of a server for an interface, so a second
address, such as a floating one, looks like a stray interface and gets its port detached.
"""

from __future__ import annotations

from typing import Any

from heat.engine import resource

from heat_fixes import Fix, FixLog

LOG = FixLog("keep_port_attachment")


class StaysAttached(resource.Resource):
    def parse_live_resource_data(self, resource_properties: Any, resource_data: Any) -> Any:
        observed = super().parse_live_resource_data(resource_properties, resource_data)
        with LOG.guard(self):
            attached = resource_data["device_id"] and resource_data["device_owner"].startswith("compute:")
            if attached and not resource_properties[self.DEVICE_ID]:
                novas = [key for key in (self.DEVICE_ID, self.DEVICE_OWNER) if not resource_properties[key]]
                if self.stack.status == self.stack.IN_PROGRESS:  # not in a dry run
                    LOG.changed(self, "stays on its server; left alone " + ", ".join(novas))
                return {key: value for key, value in observed.items() if key not in novas}
        return observed


class KeepsInterfaces(resource.Resource):
    def _update_properties_with_live_state(self, resource_properties: Any, live_properties: Any) -> None:
        with LOG.guard(self):
            networks = _live_networks(self, resource_properties)
            if self.stack.status == self.stack.IN_PROGRESS and networks == resource_properties[self.NETWORKS]:
                LOG.changed(self, "keeps its interfaces, which match networks")
            live_properties = {**live_properties, self.NETWORKS: networks}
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
    ports = server.client("neutron").list_ports(device_id=server.resource_id)["ports"]
    # Of two ports that would do, the stray is the one that Heat has not seen before.
    seen = repr([server.data().get(key) for key in ("internal_ports", "external_ports")])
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
        return stored
    return [matches[place] for place in sorted(matches)] + [{"port": port["id"]} for port in stray]


def _satisfies(port: Any, network: Any) -> bool:
    if network.get("port"):
        return network["port"] == port["id"]
    offered = {
        "network": [port["network_id"]],
        "subnet": [each["subnet_id"] for each in port["fixed_ips"]],
        "fixed_ip": [each["ip_address"] for each in port["fixed_ips"]],
    }
    return all(network[key] in values for key, values in offered.items() if network.get(key))


FIX = Fix(
    "An update with --converge or observe_on_update does not take a port away from its server.",
    mixins={"OS::Neutron::Port": StaysAttached, "OS::Nova::Server": KeepsInterfaces},
    probes="heat_fixes.probes.keep_port_attachment:PROBES",
)
