# SPDX-License-Identifier: Apache-2.0
"""Read the addresses of a server on one of two networks of one name."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def read(sandbox: Sandbox) -> str:
    name = sandbox.unique("net")
    server = t.resource("OS::Nova::Server", "subnet", networks=[{"network": t.ref("net")}], **(sandbox.server or {}))
    template = t.hot(server=server, same_name=t.neutron("Net", name=name), **t.private_network(name=name))
    template["outputs"] = {
        key: {"value": {"get_attr": ["server", key, t.ref("net")]}} for key in ("addresses", "networks")
    }
    outputs = sandbox.create(template).outputs()
    expect(outputs["addresses"] and outputs["networks"], "the addresses are missing under the network's ID")
    (entry,) = outputs["addresses"]
    expect(entry["version"] == 4 and outputs["networks"] == [entry["addr"]], f"the attributes are {outputs}")
    return "the address is listed under its network's ID, with version 4"


PROBES = [Probe("addresses by network ID", read, needs_server=True)]
