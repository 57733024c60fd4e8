# SPDX-License-Identifier: Apache-2.0
"""Change a group's own rule, beside one that another resource has made."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def change(sandbox: Sandbox) -> str:
    own = {"protocol": "tcp", "port_range_min": t.param("port"), "port_range_max": t.param("port")}
    extra = t.neutron("SecurityGroupRule", security_group=t.ref("firewall"), port_range_min=22, port_range_max=22)
    stack = sandbox.create(
        t.hot(parameters={"port": 80}, firewall=t.neutron("SecurityGroup", rules=[own]), extra=extra)
    )
    firewall = stack.update(parameters={"port": 8080}).ids()["firewall"]
    rules = sandbox.neutron("GET", f"/security-groups/{firewall}")["security_group"]["security_group_rules"]
    ports = sorted(each["port_range_min"] for each in rules if each["port_range_min"])
    expect(ports == [22, 8080], f"the group lets through the ports {ports}, not 22 and 8080")
    return "the other resource's rule stayed"


PROBES = [Probe("change one rule of two", change)]
