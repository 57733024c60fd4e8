# SPDX-License-Identifier: Apache-2.0
"""With --converge or observe_on_update, a property that the template leaves unset is no drift.

Symptoms: "Invalid input for description", or for `stateful`. A subnet loses its pools and its gateway.
Cause: the cloud fills in what a template leaves unset. Heat takes that for drift, and sends None to undo it.

A list or a map that the cloud does not fill in is still emptied, as on stock Heat.
"""

from typing import Any, Callable

from heat_fixes import Effect, Fix, FixLog, Origin, runs, stand_ins
from heat_fixes.heatlib import drift, stock
from heat_fixes.heatlib.classes import Properties, Resource

LOG = FixLog("unset_is_no_drift")
SERVICES = ("OS::Neutron::", "OS::Nova::", "OS::Octavia::", "OS::Cinder::")


def compare_what_is_set(
    original: Callable[..., None], resource: Resource, resource_properties: Properties, live_properties: Any
) -> None:
    """One wrapper serves all types of those services, whichever of them this release has."""
    with LOG.guard(resource):
        if (stock.type_of(type(resource)) or "").startswith(SERVICES):
            ignored = drift.filled_in(resource, resource_properties, live_properties)
            live_properties = drift.without(live_properties, ignored)
            if ignored and runs.is_real(resource.stack):
                LOG.changed(resource, "is not changed for what the template leaves unset in " + ", ".join(ignored))
    original(resource, resource_properties, live_properties)


def _unset_is_drift() -> bool:
    subnet = stand_ins.resource("OS::Neutron::Subnet", network="n", cidr="10.0.0.0/24")
    stored = subnet.t.freeze().properties(subnet.properties_schema, subnet.context)
    subnet._update_properties_with_live_state(stored, {"gateway_ip": "10.0.0.1"})
    return stored["gateway_ip"] is not None


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("--converge sends None for each property that the cloud has filled in"),
    wrappers={"heat.engine.resource:Resource._update_properties_with_live_state": compare_what_is_set},
    needed=_unset_is_drift,
    changes=[
        "An update with `--converge` keeps the value that the cloud has chosen for a property which the template"
        " leaves unset.",
    ],
)
