# SPDX-License-Identifier: Apache-2.0
"""A provider network of a tunnel type can have a `segmentation_id`.

Symptom: "segmentation_id not allowed for flat network type", for vxlan, geneve or gre.
Cause: the one check that the type adds to its base class allows an ID for vlan alone.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator

from heat.common import exception
from heat.engine import resource

from heat_fixes import Case, Findings, Fix, Origin, stand_ins
from heat_fixes.helpers import groups

if TYPE_CHECKING:
    from heat_fixes.cli.stored_stacks import StoredStack

TYPE = "OS::Neutron::ProviderNet"
TUNNELS = ("geneve", "gre", "vxlan")
WITH_VNI = Case(
    "differs",
    "Stock Heat refuses this network's segmentation_id, and with it each update of the stack. Upgrade Heat before you"
    " remove heat-fixes.",
    depends=True,
)


class TakesAVni(resource.Resource):
    """A provider network that, if it is a tunnel with an ID, need only pass the checks of its base class."""

    def validate(self) -> Any:
        try:
            return super().validate()
        except exception.StackValidationFailed:
            super(self.stock_class, self).validate()
            if not _has_vni(self.properties):
                raise
        return None


def _has_vni(properties: Any) -> bool:
    return properties.get("network_type") in TUNNELS and bool(properties.get("segmentation_id"))


def _find_tunnels(stack: StoredStack) -> Iterator[tuple[str, str]]:
    for each in stack.resources:
        if _has_vni(each.properties) and groups.type_in(stack.template, each.row.name) == TYPE:
            yield each.row.name, "with_vni"


def _refuses_a_vni() -> bool:
    network = stand_ins.resource(TYPE, network_type="vxlan", segmentation_id="7")
    network.validate_template = network.validate_external = lambda: None  # they would ask the cloud
    return stand_ins.raises(exception.StackValidationFailed, network.validate)


FIX = Fix(
    "A provider network of type vxlan, geneve or gre can have a segmentation_id.",
    origin=Origin("story 2011125", "d8c10fb72", first_release="23.0.0"),
    mixins={TYPE: TakesAVni},
    needed=_refuses_a_vni,
    findings=Findings({"with_vni": WITH_VNI}, _find_tunnels),
    probes="heat_fixes.probes.provider_vni:PROBES",
)
