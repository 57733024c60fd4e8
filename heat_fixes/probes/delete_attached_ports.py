# SPDX-License-Identifier: Apache-2.0
"""Delete a port that looks as if Nova had attached it."""

import contextlib
import uuid

from heat_fixes.probes import Probe, ProbeSkipped, Sandbox
from heat_fixes.probes import templates as t
from heat_fixes.probes.sandbox import CloudRefused


def drop(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(net=t.neutron("Net"), port=t.neutron("Port", network=t.ref("net"))))
    path = "/ports/" + stack.ids()["port"]
    try:
        sandbox.neutron("PUT", path, {"port": {"device_id": str(uuid.uuid4()), "device_owner": "compute:nova"}})
    except CloudRefused as refusal:
        if refusal.status >= 500:
            raise
        raise ProbeSkipped(f"Neutron does not let this user set a port's device: {refusal}") from None
    try:
        stack.update(t.hot(net=t.neutron("Net")))
    finally:  # or stock Heat could not delete the probe's stack
        with contextlib.suppress(CloudRefused):
            sandbox.neutron("PUT", path, {"port": {"device_id": "", "device_owner": ""}})
    return "the attached port was deleted"


PROBES = [Probe("drop an attached port", drop)]
