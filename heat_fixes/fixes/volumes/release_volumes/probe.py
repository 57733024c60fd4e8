# SPDX-License-Identifier: Apache-2.0
"""Replace a server that maps a volume."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def replace(sandbox: Sandbox) -> str:
    def template(user_data: str) -> t.Snippet:
        mappings = [{"volume_id": t.ref("volume"), "boot_index": -1}]
        server = t.server(
            sandbox.server, {"allocate_network": "none"}, block_device_mapping_v2=mappings, user_data=user_data
        )
        server["metadata"] = {"heat_fixes": {"delete_before_replace": True}}
        return t.hot(server=server, volume=t.volume())

    stack = sandbox.create(template("one"))
    volume_id = stack.ids()["volume"]
    server_id = stack.update(template("two")).ids()["server"]
    attachments = sandbox.cinder("GET", f"/volumes/{volume_id}")["volume"]["attachments"]
    expect([each["server_id"] for each in attachments] == [server_id], "the new server does not have the volume")
    return "the new server has the old one's volume"


PROBES = [
    Probe(
        "replace a server with a volume",
        replace,
        needs_server=True,
        needs_services=["block-storage"],
        needs_convergence=True,
    )
]
