# SPDX-License-Identifier: Apache-2.0
"""See that an implicit edge is found behind an alias, and that attributes reach those who read them."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def same_answers(sandbox: Sandbox) -> str:
    resources = t.private_network()
    resources["subnet"]["type"] = "Probe::Subnet"
    for number in range(2):
        resources[f"port{number}"] = t.neutron("Port", network=t.ref("net"))
    address = {"get_attr": ["port1", "fixed_ips", 0, "ip_address"]}
    template = t.hot(address=t.resource("OS::Heat::Value", value=address), **resources)
    template["outputs"] = {"address": {"value": {"get_attr": ["address", "value"]}}}
    stack = sandbox.create(template, environment={"resource_registry": {"Probe::*": "OS::Neutron::*"}})
    waiting = set(stack.resources()["subnet"]["required_by"])
    expect(waiting == {"port0", "port1"}, f"{len(waiting)} of 2 ports wait for their subnet")
    expect(str(stack.outputs()["address"]).startswith("198.18."), "a port's address did not reach its reader")
    return "the edges and the attributes are stock Heat's"


PROBES = [Probe("create a stack with an alias and attributes", same_answers, only_checks_answers=True)]
