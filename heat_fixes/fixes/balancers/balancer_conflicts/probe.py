# SPDX-License-Identifier: Apache-2.0
"""Replace a pool member with one that has the same address and port."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def replace(sandbox: Sandbox) -> str:
    def template(**more: int) -> t.Snippet:
        member = t.octavia("PoolMember", pool=t.ref("pool"), address="198.18.0.50", protocol_port=80, **more)
        return t.hot(member=member, **t.private_network(), **t.balancer())

    stack = sandbox.create(template())
    # Stock Heat never gives up by itself.
    ids = stack.update(template(monitor_port=8001), timeout_mins=3).ids()
    members = sandbox.octavia("GET", f"/pools/{ids['pool']}/members")["members"]
    found = [(each["id"], each["monitor_port"]) for each in members]
    expect(found == [(ids["member"], 8001)], "the pool does not have exactly the new member")
    return "the new member took the place of the old one"


PROBES = [Probe("replace a pool member", replace, needs_services=["load-balancer"])]
