# SPDX-License-Identifier: Apache-2.0
"""Delete a stack whose volume was to be backed up, and is gone."""

from heat_fixes.probes import CloudRefused, Probe, ProbeSkipped, Sandbox, expect, templates as t


def delete(sandbox: Sandbox) -> str:
    try:
        stack = sandbox.create(t.hot(volume={**t.volume(), "deletion_policy": "Snapshot"}))
    except CloudRefused as refusal:
        if "backup service is not enabled" in str(refusal):
            raise ProbeSkipped("Heat is told that Cinder makes no backups") from None
        raise
    volume_id = stack.ids()["volume"]
    sandbox.cinder("DELETE", f"/volumes/{volume_id}")
    sandbox.wait_for(
        lambda: volume_id not in [each["id"] for each in sandbox.cinder("GET", "/volumes")["volumes"]], 300
    )
    # Stock Heat could not delete the stack either, and an update leaves a way out.
    outcome = stack.start_update(t.hot()).settle()
    if outcome["stack_status"] != "UPDATE_COMPLETE":
        stack.update(t.hot(volume={**t.volume(), "deletion_policy": "Delete"}))
    expect(outcome["stack_status"] == "UPDATE_COMPLETE", outcome["stack_status_reason"])
    return "the resource was deleted without its volume"


PROBES = [Probe("delete a volume that is gone", delete, needs_services=["block-storage"], needs_neutron=False)]
