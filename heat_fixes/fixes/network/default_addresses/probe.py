# SPDX-License-Identifier: Apache-2.0
"""Set a port's `no_fixed_ips` to false."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def allow_addresses(sandbox: Sandbox) -> str:
    def template(no_fixed_ips: bool) -> t.Snippet:
        return t.hot(port=t.neutron("Port", network=t.ref("net"), no_fixed_ips=no_fixed_ips), **t.private_network())

    port_id = sandbox.create(template(True)).update(template(False)).ids()["port"]
    expect(sandbox.neutron("GET", f"/ports/{port_id}")["port"]["fixed_ips"], "the port has no address")
    return "the port got an address"


PROBES = [Probe("set no_fixed_ips to false", allow_addresses)]
