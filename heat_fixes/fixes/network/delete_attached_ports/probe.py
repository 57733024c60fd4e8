# SPDX-License-Identifier: Apache-2.0
"""Shrink a group of ports under the server that has them all."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t
from heat_fixes.probes.wiring import devices_on


def shrink(sandbox: Sandbox) -> str:
    ports = t.group("OS::Neutron::Port", "subnet", network=t.ref("net"))
    server = t.server(sandbox.server)
    each_port = {"for_each": {"<port>": {"get_attr": ["ports", "refs"]}}, "template": {"port": "<port>"}}
    server["properties"]["networks"] = {"repeat": each_port}
    stack = sandbox.create(t.hot(parameters={"count": 2}, ports=ports, server=server, **t.private_network()))
    ids = stack.update(parameters={"count": 1}).ids()
    expect(devices_on(sandbox, ids["net"]) == [ids["server"]], "the server does not have exactly one port")
    return "the attached port was deleted"


PROBES = [Probe("drop an attached port", shrink, needs_server=True)]
