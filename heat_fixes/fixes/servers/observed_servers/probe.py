# SPDX-License-Identifier: Apache-2.0
"""Change the metadata of a server that boots from a volume, and converge."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def converge(sandbox: Sandbox) -> str:
    # Heat passes --converge only to a resource that depends on no other, so Nova makes the volume.
    given = dict(sandbox.server or {})
    mappings = [{"image": given.pop("image"), "volume_size": 20, "delete_on_termination": True}]
    server = t.server(given, {"allocate_network": "none"}, block_device_mapping_v2=mappings, metadata={"role": "web"})
    stack = sandbox.create(t.hot(server=server))
    path = f"/servers/{stack.ids()['server']}/metadata"
    sandbox.nova("PUT", path, {"metadata": {"role": "changed"}})
    stack.update(converge=True)
    expect(sandbox.nova("GET", path)["metadata"] == {"role": "web"}, "the changed metadata stayed")
    return "the metadata was put back"


PROBES = [Probe("converge a server", converge, needs_server=True, needs_services=["block-storage"])]
