# SPDX-License-Identifier: Apache-2.0
"""Add a key to a port's profile through Neutron, and change another in the template."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

PROFILE = "binding:profile"


def _template(**profile: int) -> t.Snippet:
    return t.hot(net=t.neutron("Net"), port=t.neutron("Port", network=t.ref("net"), value_specs={PROFILE: profile}))


def change(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(net=t.neutron("Net"), port=t.neutron("Port", network=t.ref("net"))))
    path = "/ports/" + stack.ids()["port"]
    # Neutron's refusal skips the probe: new releases keep the profile for the service role.
    sandbox.neutron("PUT", path, {"port": {PROFILE: {"foreign": 1}}})
    stack.update(_template(own=1))
    expect(sandbox.neutron("GET", path)["port"][PROFILE] == {"foreign": 1, "own": 1}, "the cloud's key was wiped")
    return "the cloud's key stayed"


PROBES = [Probe("change a binding profile", change, needs_admin=True)]
