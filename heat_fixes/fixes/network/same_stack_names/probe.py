# SPDX-License-Identifier: Apache-2.0
"""Name a network that the same stack creates."""

from heat_fixes.probes import CloudRefused, Probe, ProbeFailed, Sandbox, expect, templates as t


def _lands(sandbox: Sandbox, template: t.Snippet, collection: str, field: str, network: str) -> None:
    stack = sandbox.create(template)
    ids = stack.ids()
    (found,) = sandbox.neutron("GET", f"/{collection}", id=ids["user"])[collection]
    expect(found[field] == ids[network], "it landed on another network")
    expect(stack.update().ids() == ids, "an identical update replaced something")


def port(sandbox: Sandbox) -> str:
    name = sandbox.unique("net")
    networks = t.private_network(name=name)
    _lands(sandbox, t.hot(user=t.neutron("Port", network=name), **networks), "ports", "network_id", "net")
    try:
        sandbox.start(t.hot(user=t.neutron("Port", network=name + "-typo"), **networks))
    except CloudRefused as refusal:
        if "Unable to find network" not in str(refusal):
            raise
        return "the port is on the stack's network, and a typo is refused"
    raise ProbeFailed("a misspelt name was accepted")


def floating_ip(sandbox: Sandbox) -> str:
    name = sandbox.unique("public")
    template = t.hot(user=t.neutron("FloatingIP", floating_network=name), **t.external_network(name=name))
    _lands(sandbox, template, "floatingips", "floating_network_id", "public_net")
    return "the floating IP is on the stack's network"


PROBES = [
    Probe("port on a named network", port),
    Probe("floating IP on a named network", floating_ip, needs_admin=True),
]
