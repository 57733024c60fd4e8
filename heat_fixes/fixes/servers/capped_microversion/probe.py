# SPDX-License-Identifier: Apache-2.0
"""Create a private flavor, which novaclient describes in a way that Nova 34's newest microversion refuses."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def create(sandbox: Sandbox) -> str:
    flavor = t.resource("OS::Nova::Flavor", ram=64, vcpus=1, is_public=False)
    flavor_id = sandbox.create(t.hot(flavor=flavor)).ids()["flavor"]
    expect(sandbox.nova("GET", f"/flavors/{flavor_id}")["flavor"]["ram"] == 64, "Nova does not have the flavor")
    return "Nova took the flavor"


PROBES = [Probe("flavor on a newer Nova", create, needs_admin=True, needs_neutron=False)]
