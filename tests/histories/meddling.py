# SPDX-License-Identifier: Apache-2.0
"""What somebody does to the cloud behind Heat's back."""

import contextlib

from heat_fixes.probes.sandbox import CloudRefused
from tests.functional.support import eventually

INTRUDER = "firewall:intruder"  # the group that "regroup" puts a port in
# For each verb: Nova's action, and the status that it leads to.
STATES = {
    "suspend": ("suspend", "SUSPENDED"),
    "stop": ("os-stop", "SHUTOFF"),
    "shelve": ("shelve", "SHELVED_OFFLOADED"),
    "resume": ("resume", "ACTIVE"),
    "unshelve": ("unshelve", "ACTIVE"),
}
UNDOING = {"suspend": "resume", "shelve": "unshelve", "lock": "unlock"}
HARMLESS = ("rename", "regroup", "shelve")  # no step may fail for these


def meddle(project, verb, kind, physical_id):
    """What the cloud refuses is left undone, as it would be for a user."""
    with contextlib.suppress(CloudRefused):
        if kind == "image":
            project.sandbox.glance("DELETE", f"/images/{physical_id}")
        elif kind == "server":
            _with_server(project, verb, f"/servers/{physical_id}")
        elif verb == "rename":
            project.sandbox.neutron("PUT", f"/{kind.replace('_', '-')}s/{physical_id}", {kind: {"name": "meddled"}})
        elif verb == "delete":
            project.sandbox.neutron("DELETE", f"/{kind}s/{physical_id}")
        elif verb == "strip":
            project.sandbox.neutron("PUT", f"/ports/{physical_id}", {"port": {"fixed_ips": []}})
        elif verb == "regroup":
            groups = [project.things[INTRUDER]]
            project.sandbox.neutron("PUT", f"/ports/{physical_id}", {"port": {"security_groups": groups}})
        else:
            _detach(project, physical_id)


def _detach(project, port_id):
    def device():
        return project.sandbox.neutron("GET", f"/ports/{port_id}")["port"]["device_id"]

    if device():
        project.sandbox.nova("DELETE", f"/servers/{device()}/os-interface/{port_id}")
        eventually(lambda: not device())


def _with_server(project, verb, path):
    def status():
        return project.sandbox.nova("GET", path)["server"]["status"]

    if verb == "rename":
        project.sandbox.nova("PUT", path, {"server": {"name": "meddled"}})
    elif verb == "delete":
        project.sandbox.nova("DELETE", path)
        eventually(lambda: not status())  # ends with Nova's 404
    elif verb == "break":
        status()
        project.cloud.call("POST", "nova", f"/v2.1{path}/action", json={"os-resetState": {"state": "error"}})
    elif verb in ("lock", "unlock"):
        project.sandbox.nova("POST", path + "/action", {verb: None})
    else:
        action, outcome = STATES[verb]
        project.sandbox.nova("POST", path + "/action", {action: None})
        eventually(lambda: status() == outcome)
