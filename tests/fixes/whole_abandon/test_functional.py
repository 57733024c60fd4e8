# SPDX-License-Identifier: Apache-2.0
"""whole_abandon."""

import json

import pytest

from heat_fixes.probes import Stack, templates as t
from tests.functional import support as s


@pytest.mark.fixes("show_nested")
def test_nested_stacks_go_and_their_ports_stay_and_can_be_adopted(cloud, alone):
    template = t.hot(parameters={"count": 2}, group=t.group("member.yaml", network=t.ref("net")), **t.private_network())
    files = t.files(member=t.hot(parameters={"network": ""}, port=t.neutron("Port", network=t.param("network"))))
    stack = alone.create(template, files=files)
    ports, writes = stack.ids(s.PORT), s.writes(cloud, alone)
    data = alone.heat("DELETE", stack.path + "/abandon")
    s.eventually(lambda: stack.show()["stack_status"] == "DELETE_COMPLETE")
    s.eventually(lambda: not alone.heat("GET", "/stacks")["stacks"])
    assert alone.heat("GET", "/stacks", show_nested=True)["stacks"] == []
    assert s.writes(cloud, alone) == writes
    body = {"stack_name": "adopted", "adopt_stack_data": json.dumps(data), "files": files}
    alone.stacks.append(Stack(alone, "adopted", alone.heat("POST", "/stacks", body)["stack"]["id"]))
    assert alone.stacks[-1].expect("ADOPT_COMPLETE").ids(s.PORT) == ports
