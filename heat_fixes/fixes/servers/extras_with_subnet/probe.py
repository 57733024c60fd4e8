# SPDX-License-Identifier: Apache-2.0
"""Boot a server whose entry has a subnet and a MAC address."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

MAC_ADDRESS = "fa:16:3e:00:00:5a"


def boot(sandbox: Sandbox) -> str:
    entry = {"subnet": t.ref("subnet"), "port_extra_properties": {"mac_address": MAC_ADDRESS}}
    ids = sandbox.create(t.hot(server=t.server(sandbox.server, entry), **t.private_network())).ids()
    (port,) = sandbox.neutron("GET", "/ports", device_id=ids["server"])["ports"]
    expect(port["mac_address"] == MAC_ADDRESS, "the port does not have the MAC address")
    return "the port has its extra property"


PROBES = [Probe("subnet with port_extra_properties", boot, needs_server=True)]
