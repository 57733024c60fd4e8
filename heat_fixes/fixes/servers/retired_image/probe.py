# SPDX-License-Identifier: Apache-2.0
"""Update a stack after its server's key pair was deleted. A probe cannot delete the cloud's image."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"


def update(sandbox: Sandbox) -> str:
    name = sandbox.unique("key")
    key = sandbox.create(t.hot(key=t.resource("OS::Nova::KeyPair", name=name, public_key=PUBLIC_KEY)))
    stack = sandbox.create(t.hot(server=t.server(sandbox.server, {"allocate_network": "none"}, key_name=name)))
    ids = stack.ids()
    key.delete()
    expect(stack.update().ids() == ids, "the server was replaced")
    return "the stack was updated without its server's key pair"


PROBES = [Probe("update without the key pair", update, needs_server=True)]
