# SPDX-License-Identifier: Apache-2.0
"""Give a subport a VLAN that another has."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def refused_update(sandbox: Sandbox) -> str:
    def template(**vlans: int) -> t.Snippet:
        entries = [{"port": t.ref(port), "segmentation_type": "vlan", "segmentation_id": vlans[port]} for port in vlans]
        ports: t.Snippet = {name: t.neutron("Port", network=t.ref("net")) for name in ("parent", *vlans)}
        return t.hot(trunk=t.neutron("Trunk", port=t.ref("parent"), sub_ports=entries), **ports, **t.private_network())

    stack = sandbox.create(template(one=20, other=21))
    expect(
        stack.start_update(template(one=20, other=20)).settle()["stack_status"] == "UPDATE_FAILED", "Neutron took it"
    )
    trunk_id = stack.update(template(one=20, other=21)).ids()["trunk"]
    subports = sandbox.neutron("GET", f"/trunks/{trunk_id}")["trunk"]["sub_ports"]
    expect(sorted(each["segmentation_id"] for each in subports) == [20, 21], "a subport is missing")
    return "the trunk has both subports after going back"


PROBES = [Probe("go back after a refused subport", refused_update, needs_extensions=["trunk"])]
