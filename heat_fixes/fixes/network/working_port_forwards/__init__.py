# SPDX-License-Identifier: Apache-2.0
"""OS::Neutron::FloatingIPPortForward can be used.

Symptom: any template with it is refused, since "'OpenStackSDKPlugin' object has no attribute 'has_extension'".
Causes: that check; two properties that Neutron knows by other names; and an update handler with the wrong arguments.
"""

from __future__ import annotations

from typing import Any, Mapping

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.fixes.network.working_port_forwards import scan
from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Properties, RequestContext, Resource

NEUTRONS_NAMES = {"internal_port": "internal_port_id", "internal_port_number": "internal_port"}

TYPE = "OS::Neutron::FloatingIPPortForward"


class UsesNeutronsNames(Resource):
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


def _cannot_update() -> bool:
    return TYPE in stock.classes() and stand_ins.raises(TypeError, stand_ins.resource(TYPE).handle_update, {}, {}, {})


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("story 2011280", "91e1b948c", first_release="24.0.0"),
    mixins={TYPE: UsesNeutronsNames},
    # Heat's handle_update takes the wrong arguments, and its prepare_properties is static.
    adds=["handle_update", "prepare_properties"],
    requires=["heat.engine.clients.os.neutron:NeutronClientPlugin.has_extension"],
    needed=_cannot_update,
    findings=scan.FINDINGS,
)
