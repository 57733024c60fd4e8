# SPDX-License-Identifier: Apache-2.0
"""Which volumes a server maps, and when its predecessor may be deleted first."""

import pytest

from heat_fixes.probes import templates as t


def test_the_volumes_of_both_kinds_of_mapping(registry):
    from heat_fixes.fixes.volumes.release_volumes import servers

    properties = {
        "block_device_mapping": [{"volume_id": "old style"}, {"snapshot_id": "snapshot"}],
        "block_device_mapping_v2": [{"volume_id": "new style"}, {"volume_id": None, "image": "image"}],
    }
    assert servers.mapped_volumes(properties) == ["old style", "new style"]
    assert servers.mapped_volumes({"block_device_mapping": None}) == []


@pytest.mark.parametrize(
    "state, consents, is_allowed",
    [
        (("CREATE", "COMPLETE", ""), False, False),
        (("CREATE", "COMPLETE", ""), True, True),
        (("UPDATE", "FAILED", "Error: resources.old: refused"), False, False),
        (("CHECK", "FAILED", "ClientException: resources.old: 503"), False, False),
        (("CHECK", "FAILED", "marked"), False, True),
        (("CREATE", "FAILED", "ResourceInError: resources.old: ERROR"), False, True),
    ],
)
def test_a_server_that_may_work_is_deleted_only_with_consent(bench, state, consents, is_allowed):
    from heat_fixes.heatlib import database, deleting_first

    server = t.server({"image": "image", "flavor": "flavor"})
    new = {**server, "metadata": {"heat_fixes": {"delete_before_replace": consents}}}
    stack = bench.create(t.hot(old=server, new=new))
    stack["old"].action, stack["old"].status, stack["old"].status_reason = state
    stack["old"].store()
    row = database.resource_row(stack["old"].id)
    assert deleting_first.is_allowed(stack["new"], row, is_in_error=False) is is_allowed
