# SPDX-License-Identifier: Apache-2.0
"""What a line of the log says of its resource."""

import logging

from heat_fixes import FixLog
from heat_fixes.probes import templates as t

NOTHING = t.resource("OS::Heat::None")


def test_a_line_has_the_project_the_top_stack_and_the_physical_id_once(bench, caplog):
    top = bench.create(t.hot(inner=t.resource("inner.yaml")), files=t.files(inner=t.hot(thing=NOTHING)))
    thing = bench.find(top, "inner/thing")
    caplog.clear()
    with caplog.at_level(logging.INFO, "heat_fixes"):
        for _ in range(2):
            FixLog("fix").changed(thing, "kept")
    place = f"project {top.tenant_id}, top stack [{top.id}], stack {thing.stack.name} [{thing.stack.id}]"
    assert caplog.messages == [f"fix: {place}, resource thing [{thing.resource_id}]: kept"]


def test_a_users_text_forges_no_line_and_an_id_betrays_no_property(bench, caplog):
    thing = bench.create(t.hot(**{"a\nERROR %s": NOTHING}))["a\nERROR %s"]
    thing.resource_id = "the name of a key pair"
    with caplog.at_level(logging.INFO, "heat_fixes"):
        FixLog("fix").changed(thing, "kept")
    assert caplog.messages[-1].endswith("resource a\\nERROR %s: kept")
