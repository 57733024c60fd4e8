# SPDX-License-Identifier: Apache-2.0
"""Read the runner that Nova was sent. Nova shows user data to admins only."""

import base64
import email

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def read(sandbox: Sandbox) -> str:
    server = t.server(sandbox.server, {"allocate_network": "none"}, user_data="#!/bin/sh\ntrue\n")
    path = "/servers/" + sandbox.create(t.hot(server=server)).ids()["server"]
    details = sandbox.connection.compute.get(path, microversion="2.3").json()["server"]
    message = email.message_from_bytes(base64.b64decode(details["OS-EXT-SRV-ATTR:user_data"]))
    (runner,) = [str(part.get_payload()) for part in message.walk() if part.get_filename() == "loguserdata.py"]
    lines = runner.splitlines()
    expect("python" in lines[0] or any(line.startswith("exec ") for line in lines), "bash would be given Python")
    expect("import pkg_resources" not in lines, "the runner needs pkg_resources in the guest")
    return "the runner starts a plain Python"


PROBES = [Probe("runner of user_data", read, needs_admin=True, needs_server=True)]
