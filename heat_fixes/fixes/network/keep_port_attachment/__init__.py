# SPDX-License-Identifier: Apache-2.0
"""An update with --converge or observe_on_update does not take a port away from its server.

Symptom: after --converge, or any update with observe_on_update, a running server has no port.
Causes: Nova sets the port's device_id, device_owner and dns_name. Heat takes that for drift from the
template's empty values, and blanks them. And it takes each address of a server for an interface, so a second
address, such as a floating one, looks like a stray interface and gets its port detached.
"""

from __future__ import annotations

from typing import Any

from heat_fixes import Effect, Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.network.keep_port_attachment import scan
from heat_fixes.heatlib import database, drift, failures
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition, Server
from heat_fixes.heatlib.ports import lookups, ownership, port_addresses

LOG = FixLog("keep_port_attachment")
# The cloud fills these in. If the template leaves one unset, Heat would send None, which Neutron refuses.
NEVER_NONE = ("dns_name", "propagate_uplink_status")


class StaysAttached(Resource):
    """A port for which what Nova has set is no drift."""

    def parse_live_resource_data(self, resource_properties: Properties, resource_data: Any) -> dict[str, Any]:
        observed = super().parse_live_resource_data(resource_properties, resource_data)
        with LOG.guard(self):
            is_attached = resource_data["device_id"] and resource_data["device_owner"].startswith("compute:")
            if is_attached and not resource_properties[self.DEVICE_ID]:
                set_by_nova = (self.DEVICE_ID, self.DEVICE_OWNER, self.DNS_NAME)
                unset = [key for key in set_by_nova if not resource_properties[key]]
                if runs.is_real(self.stack):
                    LOG.changed(self, "stays on its server, and keeps its " + ", ".join(unset))
                return drift.without(observed, unset)
        return observed

    def _update_properties_with_live_state(self, resource_properties: Properties, live_properties: Any) -> None:
        with LOG.guard(self):
            settings = {key: live_properties[key] for key in NEVER_NONE if key in live_properties}
            unset = drift.filled_in(self, resource_properties, settings)
            live_properties = drift.without(live_properties, unset)
        super()._update_properties_with_live_state(resource_properties, live_properties)


class KeepsInterfaces(Resource):
    """A server whose networks are compared with its ports, and not with its addresses."""

    _error: Exception | None = None  # from _update_properties_with_live_state, for _prepare_update_props

    @passive
    def _prepare_update_props(self, after: ResourceDefinition, before: ResourceDefinition) -> Any:
        """Heat only logs an error in observing, and would complete the update with the drift still there."""
        self._error = None
        prepared = super()._prepare_update_props(after, before)
        with failures.failing_the_update(LOG, self):
            if self._error:
                raise self._error
        return prepared

    def _update_properties_with_live_state(self, resource_properties: Properties, live_properties: Any) -> None:
        try:
            live_properties = {**live_properties, self.NETWORKS: _live_networks(self, resource_properties)}
        except Exception as error:
            self._error = error
            raise
        super()._update_properties_with_live_state(resource_properties, live_properties)
        with LOG.guard(self):
            # Translations are remembered by their place in the list, which may have just changed.
            remembered = resource_properties.translation.resolved_translations
            for key in list(remembered):
                if key.startswith(self.NETWORKS + "."):
                    del remembered[key]


def _live_networks(server: Server, properties: Properties) -> Any:
    """Return the stored networks that have an interface, and then the interfaces that are stray."""
    stored = properties[server.NETWORKS]
    if port_addresses.nova_chooses(stored):
        return stored
    ports = lookups.ports(server, device_id=server.resource_id)
    # Of two ports that would do, the stray is the one that Heat has not seen before.
    seen = ownership.internal_ports(server)
    seen |= database.port_ids(server.data().get(database.EXTERNAL_PORTS.key))
    ports.sort(key=lambda port: port["id"] not in seen)
    matches = port_addresses.match_networks(stored, ports)
    strays = [port["id"] for port in ports if port["id"] not in matches.values()]
    if len(matches) == len(stored) and not strays:
        if runs.is_real(server.stack):
            LOG.changed(server, "keeps its interfaces, which match its networks")
        return stored

    networks = []
    for place, port_id in sorted(matches.items()):
        # As written: read a second time, each None in `stored` would become an empty value.
        networks.append({**properties.data[server.NETWORKS][place], "port": port_id})
    return networks + [{"port": port_id} for port_id in strays]


def _novas_device_is_drift() -> bool:
    port = stand_ins.resource("OS::Neutron::Port")
    live = {"device_id": "server", "device_owner": "compute:nova"}
    return port.parse_live_resource_data(port.properties, live).get("device_id") == "server"


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("--converge takes a port away from its server"),
    mixins={"OS::Neutron::Port": StaysAttached, "OS::Nova::Server": KeepsInterfaces},
    requires=["heat.engine.translation:Translation.resolved_translations"],
    needed=_novas_device_is_drift,
    findings=scan.FINDINGS,
    runs_before=["retired_image", "same_stack_names"],
    changes=[
        "An update with `--converge` does not take a port away from its server.",
    ],
)
