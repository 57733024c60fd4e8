# SPDX-License-Identifier: Apache-2.0
"""[heat_fixes] projects: the projects that it names get the fixes, and the others get stock Heat."""

import json

import pytest

from heat_fixes.probes import runner, templates as t
from tests import commands
from tests.cloud.heat import with_package
from tests.functional import support as s
from tests.functional.fixtures import sandbox_on
from tests.probes import probes_of

FIRST_THREE = ("group_template_version", "keep_group_ports", "same_stack_names")
pytestmark = [pytest.mark.convergence, pytest.mark.needs(*FIRST_THREE)]


@pytest.fixture
def limited(own_heat, stock):
    return own_heat(with_package(projects=stock.access.project_id))[0]


@pytest.mark.quick
def test_another_project_still_has_the_bugs(limited):
    probes = [(name, probes_of(name)[0]) for name in FIRST_THREE]
    for user, expected in (("demo", runner.HOLDS), ("admin", runner.FAILS)):
        results = [
            runner.run_one(name, probe, limited.sandbox(user)).result for name, probe in probes if not probe.needs_admin
        ]
        assert set(results) == {expected}


def test_no_fix_leaves_a_trace_in_another_projects_stack_and_scan_says_that_it_is_exposed(limited):
    port = t.neutron("Port", "subnet", network=t.ref("net"), name=t.param("name"))
    kept = {"type": s.PORT, "properties": {"network": t.ref("net"), "replacement_policy": "REPLACE_ALWAYS"}}
    group = t.resource("OS::Heat::ResourceGroup", "subnet", resource_def=kept)
    template = t.hot(parameters={"name": "one"}, port=port, server=s.server(), group=group, **t.private_network())
    with sandbox_on(limited, "stranger") as sandbox:
        stack = sandbox.create(template)
        ids = stack.ids()
        after = stack.update(parameters={"name": "two"}).ids()
        assert [path for path in ids if ids[path] != after[path]] == ["group/0"]
        s.mark_unhealthy(stack, "server")
        assert s.in_database(limited, "SELECT id FROM resource_data WHERE `key` LIKE 'heat_fixes%'") == []
        assert s.logged(limited, stack, "") == []
        (row,) = json.loads(commands.heat_fixes("scan", "--json", "--config-file", limited.config).stdout)["findings"]
        assert "leaves this project out" in row["advice"]
