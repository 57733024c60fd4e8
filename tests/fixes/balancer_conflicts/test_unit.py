# SPDX-License-Identifier: Apache-2.0
"""What becomes of a duplicate."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t

MEMBER = t.octavia("PoolMember", pool="pool", address="fd00::a", protocol_port=80)


@pytest.mark.parametrize(
    "old, stays, is_deleted",
    [
        (MEMBER, False, True),
        (MEMBER, True, False),
        ({**MEMBER, "deletion_policy": "Retain"}, False, False),
        (None, False, False),
    ],
    ids=["dropped", "stays", "retained", "made by hand"],
)
def test_only_a_predecessor_is_deleted(bench, monkeypatch, old, stays, is_deleted):
    from heat.common import exception
    from heat.engine.clients.os import octavia
    from osc_lib import exceptions

    from heat_fixes import stand_ins
    from heat_fixes.heatlib import waiting

    client = mock.MagicMock()
    monkeypatch.setattr(octavia.OctaviaClientPlugin, "client", lambda *_, **__: client)
    monkeypatch.setattr(octavia.OctaviaClientPlugin, "get_pool", lambda _, text: text)
    monkeypatch.setattr(waiting, "_comes_after", lambda *_: True)  # the bench has no traversal
    stack = bench.create(t.hot(new=MEMBER, **({"old": old} if old else {})))
    active = {"provisioning_status": "ACTIVE"}
    duplicate = {"id": stack["old"].resource_id if old else "by hand", "address": "FD00:0::A", "protocol_port": 80}
    others = [{**duplicate, "id": "other", "protocol_port": 81}]
    client.member_list.return_value = {"members": [*others, {**duplicate, **active}]}
    client.load_balancer_show.return_value = active
    client.member_create.side_effect = exceptions.Conflict(409)
    new = bench.in_update(stack["new"], t.hot(new=MEMBER, **({"old": old} if stays else {})))
    stack.store()
    new.resource_id = None
    assert stand_ins.raises(exception.Error, new.check_create_complete, new.handle_create()) is not is_deleted
    assert client.member_delete.call_args_list == [mock.call("pool", duplicate["id"])] * is_deleted
