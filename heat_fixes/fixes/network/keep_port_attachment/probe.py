# SPDX-License-Identifier: Apache-2.0
"""Converge a port that looks as if Nova had attached it."""

import uuid

from heat_fixes.probes import CloudRefused, Probe, ProbeSkipped, Sandbox, expect, templates as t

# What each extension fills in. Left unset, these would stop stock Heat with another bug, before it gets to this one.
FILLED_IN = {"dns-integration": ("dns_name", ""), "uplink-status-propagation": ("propagate_uplink_status", True)}


def converge(sandbox: Sandbox) -> str:
    # Convergence passes --converge only to resources that depend on no other, so the network gets its own stack.
    network = sandbox.create(t.hot(**t.private_network())).ids()["net"]
    extensions = [each["alias"] for each in sandbox.neutron("GET", "/extensions")["extensions"]]
    settings = dict(setting for alias, setting in FILLED_IN.items() if alias in extensions)
    stack = sandbox.create(t.hot(port=t.neutron("Port", network=network, name="right", **settings)))
    path = "/ports/" + stack.ids()["port"]
    drift = {"device_id": str(uuid.uuid4()), "device_owner": "compute:nova", "name": "wrong"}
    try:
        sandbox.neutron("PUT", path, {"port": drift})
    except CloudRefused as refusal:
        if refusal.status >= 500:
            raise
        raise ProbeSkipped(f"Neutron does not let this user set a port's device: {refusal}") from None
    try:
        stack.update(converge=True)
        port = sandbox.neutron("GET", path)["port"]
    finally:  # recent Neutrons do not let a member delete a server's port
        sandbox.neutron("PUT", path, {"port": {"device_id": "", "device_owner": ""}})
    expect(port["device_id"] == drift["device_id"], "the port was taken from its server")
    expect(port["name"] == "right", "the port's name was not repaired")
    return "the port stayed attached, and its name was repaired"


PROBES = [Probe("converge an attached port", converge)]
