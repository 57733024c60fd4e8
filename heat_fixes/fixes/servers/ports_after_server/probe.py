# SPDX-License-Identifier: Apache-2.0
"""Change an entry that pins an address, and then delete the server: through Heat, and behind its back."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t
from heat_fixes.probes.wiring import devices_on


def _template(sandbox: Sandbox, **more: str) -> t.Snippet:
    entry = {"subnet": t.ref("subnet"), "fixed_ip": "198.18.0.50", **more}
    return t.hot(server=t.server(sandbox.server, entry), **t.private_network())


def change_and_delete(sandbox: Sandbox) -> str:
    stack = sandbox.create(_template(sandbox))
    ids = stack.update(_template(sandbox, tag="changed")).ids()
    expect(devices_on(sandbox, ids["net"]) == [ids["server"]], "the server does not have exactly its new port")
    stack.update(t.hot(**t.private_network()))
    expect(not devices_on(sandbox, ids["net"]), "the server's port was left behind")
    return "the port was replaced, and deleted after its server"


def delete_when_gone(sandbox: Sandbox) -> str:
    stack = sandbox.create(_template(sandbox))
    ids = stack.ids()
    sandbox.nova("DELETE", "/servers/" + ids["server"])
    is_gone = sandbox.wait_for(lambda: not sandbox.nova("GET", "/servers", name=stack.name)["servers"], 300)
    expect(is_gone, "Nova did not delete the server")
    stack.update(t.hot(**t.private_network()))
    expect(not devices_on(sandbox, ids["net"]), "the server's port was left behind")
    return "the port of a server that had gone was deleted"


def follow(sandbox: Sandbox) -> str:
    """Each release has a fault in one of the two at least."""
    return f"{change_and_delete(sandbox)}; {delete_when_gone(sandbox)}"


PROBES = [Probe("a server's own port", follow, needs_server=True)]
