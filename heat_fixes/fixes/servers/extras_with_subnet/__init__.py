# SPDX-License-Identifier: Apache-2.0
"""A server's network can have port_extra_properties beside subnet.

Symptom: "Unrecognized attribute(s) 'no_fixed_ips'".
Cause: Heat sends Neutron each extra property that has a value, and this one, which is Heat's own, has a default.
"""

from __future__ import annotations

from typing import Any

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.heatlib.classes import Resource

HEATS_OWN = "no_fixed_ips"


class SendsNeutronsOnly(Resource):
    """A server that makes its ports of what Neutron knows."""

    def _prepare_internal_port_kwargs(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        port = super()._prepare_internal_port_kwargs(*args, **kwargs)
        port.pop(HEATS_OWN, None)
        return port


def _sends_heats_own() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    network = {"network": "network", "port_extra_properties": {"value_specs": None, HEATS_OWN: False}}
    return HEATS_OWN in server._prepare_internal_port_kwargs(network)


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("story 2011249", "c5e0a4479", first_release="21.0.1"),
    mixins={"OS::Nova::Server": SendsNeutronsOnly},
    needed=_sends_heats_own,
)
