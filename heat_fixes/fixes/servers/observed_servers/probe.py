# SPDX-License-Identifier: Apache-2.0
"""Change a server's metadata in Nova, and converge."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def converge(sandbox: Sandbox) -> str:
    # Heat passes --converge only to a resource that depends on no other.
    network = sandbox.create(t.hot(**t.private_network())).ids()["net"]
    stack = sandbox.create(t.hot(server=t.server(sandbox.server, {"network": network}, metadata={"role": "web"})))
    path = f"/servers/{stack.ids()['server']}/metadata"
    sandbox.nova("PUT", path, {"metadata": {"role": "changed"}})
    stack.update(converge=True)
    expect(sandbox.nova("GET", path)["metadata"] == {"role": "web"}, "the changed metadata stayed")
    return "the metadata was put back"


PROBES = [Probe("converge a server", converge, needs_server=True)]
