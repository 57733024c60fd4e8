# SPDX-License-Identifier: Apache-2.0
"""OS::Neutron::FloatingIPPortForward can be used.

Symptom: any template with it is refused, since "'OpenStackSDKPlugin' object has no attribute 'has_extension'".
Causes: that check; two properties that Neutron knows by other names; and an update handler with the wrong arguments.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator, Mapping

from heat.engine import resource

from heat_fixes import Case, Findings, Fix, Origin, stand_ins, stock
from heat_fixes.helpers import groups

if TYPE_CHECKING:
    from heat_fixes.cli.stored_stacks import StoredStack
    from heat_fixes.heat_classes import Properties, RequestContext

TYPE = "OS::Neutron::FloatingIPPortForward"
NEUTRONS_NAMES = {"internal_port": "internal_port_id", "internal_port_number": "internal_port"}
FORWARD = Case(
    "differs",
    "Stock Heat cannot update a stack that has a port forward. Take it out before you remove heat-fixes.",
    depends=True,
)


class SpeaksNeutron(resource.Resource):
    """A port forward that asks Neutron's client plugin for its extension, and uses Neutron's names."""

    @classmethod
    def is_service_available(cls, context: RequestContext) -> tuple[bool, str | None]:
        neutron = context.clients.client_plugin("neutron")
        if not neutron.does_endpoint_exist(service_type=neutron.NETWORK, service_name="neutron"):
            return False, "The service catalog has no network endpoint."
        if not neutron.has_extension(cls.required_service_extension):
            return False, f"Neutron lacks the extension {cls.required_service_extension}."
        return True, None

    def prepare_properties(self, properties: Properties, name: str) -> dict[str, Any]:
        return _renamed(super().prepare_properties(properties, name))

    def handle_update(self, json_snippet: Any, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> None:
        super().handle_update(_renamed(prop_diff))


def _renamed(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {NEUTRONS_NAMES.get(key, key): value for key, value in properties.items()}


def _find_forwards(stack: StoredStack) -> Iterator[tuple[str, str]]:
    for each in stack.resources:
        if "external_port" in each.properties and groups.type_in(stack.template, each.row.name) == TYPE:
            yield each.row.name, "forward"


def _cannot_update() -> bool:
    return TYPE in stock.classes() and stand_ins.raises(TypeError, stand_ins.resource(TYPE).handle_update, {}, {}, {})


FIX = Fix(
    "OS::Neutron::FloatingIPPortForward can be used.",
    origin=Origin("story 2011280", "91e1b948c", first_release="24.0.0"),
    mixins={TYPE: SpeaksNeutron},
    adds=[
        "handle_update",
        "prepare_properties",
    ],  # the one takes other arguments than Heat's, the other is static there
    requires=["heat.engine.clients.os.neutron:NeutronClientPlugin.has_extension"],
    needed=_cannot_update,
    findings=Findings({"forward": FORWARD}, _find_forwards),
    probes="heat_fixes.probes.working_port_forwards:PROBES",
)
