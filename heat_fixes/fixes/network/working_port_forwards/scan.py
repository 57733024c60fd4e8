# SPDX-License-Identifier: Apache-2.0
"""Find the port forwards."""

from heat_fixes import Case
from heat_fixes.heatlib.stored_stacks import findings_where

FORWARD = Case(
    "differs",
    "Stock Heat cannot update a stack that has a port forward.",
    depends=True,
    before_removal="Upgrade Heat to 24 or later, or take the port forward out and update the stack.",
)


FINDINGS = findings_where(
    FORWARD, lambda forward: "external_port" in forward.properties, "OS::Neutron::FloatingIPPortForward"
)
