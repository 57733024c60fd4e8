# SPDX-License-Identifier: Apache-2.0
"""Give a server a second interface and take it away, and read Nova's addresses as soon as each update has ended."""

from typing import Sequence

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def _template(sandbox: Sandbox, ports: Sequence[str]) -> t.Snippet:
    port = t.neutron("Port", "subnet", network=t.ref("net"))
    server = t.server(sandbox.server, *({"port": t.ref(name)} for name in ports))
    return t.hot(settling=server, first=port, second=port, **t.private_network())


def change(sandbox: Sandbox) -> str:
    stack = sandbox.create(_template(sandbox, ["first"]))
    path = "/servers/" + stack.ids()["settling"]
    for ports in (["first", "second"], ["first"]):
        stack.update(_template(sandbox, ports))
        count = sum(map(len, sandbox.nova("GET", path)["server"]["addresses"].values()))
        expect(count == len(ports), f"Nova shows {count} addresses for {len(ports)} ports")
    return "Nova's addresses were up to date"


PROBES = [Probe("attach and detach", change, needs_server=True, is_a_race=True)]
