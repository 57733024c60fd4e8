# SPDX-License-Identifier: Apache-2.0
"""Write a port's MAC address in capitals."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def respell(sandbox: Sandbox) -> str:
    def template(mac_address: str) -> t.Snippet:
        return t.hot(port=t.neutron("Port", network=t.ref("net"), mac_address=mac_address), **t.private_network())

    stack = sandbox.create(template("fa:16:3e:00:00:ab"))
    before = stack.ids()
    expect(stack.update(template("FA:16:3E:00:00:AB")).ids() == before, "the port was replaced")
    return "the port stayed"


PROBES = [Probe("write a MAC address in capitals", respell)]
