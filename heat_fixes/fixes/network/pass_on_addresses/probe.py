# SPDX-License-Identifier: Apache-2.0
"""Replace a nested stack whose port pins its addresses."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

ADDRESS, MAC_ADDRESS = "198.18.0.50", "fa:16:3e:00:00:50"


def replace(sandbox: Sandbox) -> str:
    sandbox.require_convergence()
    pins = {"fixed_ips": [{"ip_address": ADDRESS}], "mac_address": MAC_ADDRESS}
    inner = t.hot(parameters={"network": ""}, port=t.neutron("Port", network=t.param("network"), **pins))
    template = t.hot(inner=t.resource("inner.yaml", "subnet", network=t.ref("net")), **t.private_network())
    stack = sandbox.create(template, files=t.files(inner=inner))
    old = stack.ids()["inner/port"]
    sandbox.heat("PATCH", stack.path + "/resources/inner", {"mark_unhealthy": True})
    port = sandbox.neutron("GET", "/ports/" + stack.update().ids()["inner/port"])["port"]
    found = [each["ip_address"] for each in port["fixed_ips"]] + [port["mac_address"]]
    expect(port["id"] != old and found == [ADDRESS, MAC_ADDRESS], "the new port has " + ", ".join(found))
    return "the new port has the IP and MAC addresses of the old one"


PROBES = [Probe("replace a stack with pinned addresses", replace)]
