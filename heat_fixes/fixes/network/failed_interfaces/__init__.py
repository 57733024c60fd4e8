# SPDX-License-Identifier: Apache-2.0
"""An update gets past a router interface, a gateway, a port forward or a quota that has failed.

Symptom: 'can only concatenate str (not "NoneType") to str', in each update from then on.
Cause: Heat asks Neutron whether such a resource needs replacing, by the name of an entity that these types lack.

An interface or a gateway is repaired where it is. Its replacement would be the same thing, and deleted with the old.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping

from heat_fixes import Effect, Fix, FixLog, Origin, cloud_errors, stand_ins
from heat_fixes.heatlib import failures, journal, retry, upkeep
from heat_fixes.heatlib.classes import Resource, ResourceDefinition
from heat_fixes.heatlib.ports import lookups, saved_ports
from heat_fixes.heatlib.templates import references

LOG = FixLog("failed_interfaces")


class RepairedInPlace(failures.Repairable):
    """A resource whose physical ID stands for no object of its own."""

    always_replace_on_check_failed = False

    def needs_replace_failed(self) -> bool:
        return not self.resource_id


class Interface(RepairedInPlace):
    """OS::Neutron::RouterInterface."""

    def handle_create(self) -> Any:
        key, value = _interface_target(self)
        with _recording_after_an_outage(self, f"{self.properties[self.ROUTER]}:{key}={value}"):
            return super().handle_create()

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        if self._needs_repair and not _router_has_the_interface(self):
            self.handle_create()
            LOG.changed(self, "is added to its router again")
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


class Gateway(RepairedInPlace):
    """OS::Neutron::RouterGateway."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        if self._needs_repair:
            router = retry.call(self.client().show_router, self.properties[self.ROUTER_ID])["router"]
            if (router["external_gateway_info"] or {}).get("network_id") != self.properties[self.NETWORK]:
                self.handle_create()
                LOG.changed(self, "is set on its router again")
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


@failures.repairs(journal.PROPERTIES)
class PortForward(failures.Repairable):
    """OS::Neutron::FloatingIPPortForward, which is replaced only if it is gone."""

    def needs_replace_failed(self) -> bool:
        if not self.resource_id:
            return True
        floating_ip = failures.new_properties(self, self.frozen_definition())[self.FLOATINGIP]
        return self.resource_id not in [each["id"] for each in saved_ports.forwardings(self, floating_ip) or ()]

    def handle_update(self, *args: Any) -> Any:
        json_snippet, tmpl_diff, prop_diff = args  # up to Heat 23, the stock method takes only the last
        changes = failures.with_unfinished_changes(self, json_snippet, prop_diff, live=dict)
        return super().handle_update(json_snippet, tmpl_diff, changes)


@contextlib.contextmanager
def _recording_after_an_outage(resource: Resource, physical_id: str) -> Iterator[None]:
    """Only the reply may have been lost. Heat would then make it again, which Neutron refuses, and never delete it."""
    try:
        yield
    except Exception as error:
        if cloud_errors.is_outage(error):
            resource.resource_id_set(physical_id)
        raise


def _interface_target(interface: Resource) -> tuple[str, str]:
    subnet_id = interface.properties[interface.SUBNET]
    return ("subnet_id", subnet_id) if subnet_id else ("port_id", interface.properties[interface.PORT])


def _router_has_the_interface(interface: Resource) -> bool:
    _, wanted = _interface_target(interface)
    for port in lookups.ports(interface, device_id=interface.properties[interface.ROUTER]):
        if wanted in (port["id"], *(each["subnet_id"] for each in port["fixed_ips"])):
            return True
    return False


def _crashes_after_a_failure() -> bool:
    interface = stand_ins.resource("OS::Neutron::RouterInterface", router="router", subnet="subnet")
    return stand_ins.raises(TypeError, interface._show_resource)


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A failed Neutron resource that has no entity crashes each update"),
    mixins={
        "OS::Neutron::FloatingIPPortForward": PortForward,
        "OS::Neutron::Quota": RepairedInPlace,
        "OS::Neutron::RouterGateway": Gateway,
        "OS::Neutron::RouterInterface": Interface,
    },
    wrappers=upkeep.WRAPPERS,
    optional_types=references.OPTIONAL_TYPES,
    requires=["heat.engine.resource:Resource._show_resource", *retry.neutron_methods("show_router")],
    needed=_crashes_after_a_failure,
    runs_before=["pass_on_addresses", "working_port_forwards"],
)
