# SPDX-License-Identifier: Apache-2.0
"""Delete a pool member in Octavia, and check its stack."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def check(sandbox: Sandbox) -> str:
    member = t.octavia("PoolMember", pool=t.ref("pool"), address="198.18.0.50", protocol_port=80)
    stack = sandbox.create(t.hot(member=member, **t.private_network(), **t.balancer()))
    ids = stack.ids()
    path = f"/pools/{ids['pool']}/members"
    sandbox.octavia("DELETE", f"{path}/{ids['member']}")
    sandbox.wait_for(lambda: not sandbox.octavia("GET", path)["members"], 300)
    expect(stack.check()["stack_status"] == "CHECK_FAILED", "the check passed without the member")
    return "the check found that the member was gone"


PROBES = [Probe("check a pool without its member", check, needs_services=["load-balancer"])]
