# SPDX-License-Identifier: Apache-2.0
"""A provider network of type vxlan, geneve or gre can have a segmentation_id.

Symptom: "segmentation_id not allowed for flat network type", for vxlan, geneve or gre.
Cause: the one check that the type adds to its base class allows an ID for vlan alone.
"""

from typing import Any

from heat.common import exception

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.fixes.network.provider_vni import scan, tunnels
from heat_fixes.heatlib.classes import Resource

TYPE = "OS::Neutron::ProviderNet"


class TakesAVni(Resource):
    """A provider network that, if it is a tunnel with an ID, need only pass the checks of its base class."""

    def validate(self) -> Any:
        try:
            return super().validate()
        except exception.StackValidationFailed:
            super(self.stock_class, self).validate()
            if not tunnels.has_vni(self.properties):
                raise
        return None


def _refuses_a_vni() -> bool:
    network = stand_ins.resource(TYPE, network_type="vxlan", segmentation_id="7")
    network.validate_template = network.validate_external = lambda: None  # they would ask the cloud
    return stand_ins.raises(exception.StackValidationFailed, network.validate)


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("story 2011125", "d8c10fb72", first_release="23.0.0"),
    mixins={TYPE: TakesAVni},
    needed=_refuses_a_vni,
    findings=scan.FINDINGS,
)
