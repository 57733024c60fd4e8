# SPDX-License-Identifier: Apache-2.0
"""Add an entry to `networks` beside one that has extra properties."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def add(sandbox: Sandbox) -> str:
    plain = {"network": t.ref("net")}
    extra = {**plain, "port_extra_properties": {"allowed_address_pairs": [{"ip_address": "198.18.0.99"}]}}
    stack = sandbox.create(t.hot(server=t.server(sandbox.server, extra), **t.private_network()))
    server = stack.ids()["server"]
    (first,) = sandbox.neutron("GET", "/ports", device_id=server)["ports"]
    stack.update(t.hot(server=t.server(sandbox.server, extra, plain), **t.private_network()))
    ports = [port["id"] for port in sandbox.neutron("GET", "/ports", device_id=server)["ports"]]
    expect(len(ports) == 2 and first["id"] in ports, "the server does not have its first port and a second")
    return "a second port was added, and the first stayed"


PROBES = [Probe("update networks with extras", add, needs_server=True)]
