# SPDX-License-Identifier: Apache-2.0
"""Make a subnet slow, and see that what needs it waits."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def group(sandbox: Sandbox) -> str:
    members = t.group("OS::Neutron::Port", network=t.ref("net"))
    stack = sandbox.create(
        t.hot(parameters={"count": 1}, group=members, delay=t.delay(8), **t.private_network("delay"))
    )
    port = sandbox.neutron("GET", "/ports/" + stack.ids()["group/0"])["port"]
    expect(port["fixed_ips"], "the member was made before the subnet, and has no address")
    return "the group waited for the subnet"


def floating_ip(sandbox: Sandbox) -> str:
    address = t.neutron("FloatingIP", floating_network=t.ref("public_net"))
    sandbox.create(t.hot(floating_ip=address, delay=t.delay(), **t.external_network("delay")))
    return "the floating IP waited for the subnet"


PROBES = [
    Probe("group and a slow subnet", group, is_a_race=True),
    Probe("floating IP and a slow subnet", floating_ip, needs_admin=True, is_a_race=True),
]
