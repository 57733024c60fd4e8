# SPDX-License-Identifier: Apache-2.0
"""Converge a security group and a subnet that leave most properties unset."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def converge(sandbox: Sandbox) -> str:
    # Convergence passes --converge only to resources that depend on no other, so the network gets its own stack.
    network = sandbox.create(t.hot(net=t.neutron("Net"))).ids()["net"]
    subnet = t.neutron("Subnet", name="right", network=network, cidr="198.18.0.0/24")
    stack = sandbox.create(t.hot(subnet=subnet, firewall=t.neutron("SecurityGroup")))
    path = "/subnets/" + stack.ids()["subnet"]
    before = sandbox.neutron("PUT", path, {"subnet": {"name": "wrong"}})["subnet"]
    stack.update(converge=True)
    after = sandbox.neutron("GET", path)["subnet"]
    for key in ("allocation_pools", "gateway_ip"):
        expect(after[key] == before[key], f"the subnet lost its {key}")
    expect(after["name"] == "right", "the subnet's name was not repaired")
    return "the subnet kept its pool and gateway, and its name was repaired"


PROBES = [Probe("converge unset properties", converge)]
