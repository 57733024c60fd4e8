# SPDX-License-Identifier: Apache-2.0
"""own_configs_only does no harm to a stack's own deployments. Its probe shows the bug."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.backport


def test_a_deployment_is_created_signalled_changed_and_deleted(sandbox):
    config = t.resource("OS::Heat::SoftwareConfig", config=t.param("script"))
    deployment = t.resource("OS::Heat::SoftwareDeployment", config=t.ref("config"), server="nowhere")
    deployment["properties"]["signal_transport"] = "HEAT_SIGNAL"
    stack = sandbox.start(t.hot(parameters={"script": "one"}, config=config, deployment=deployment))

    def answer():
        path = f"/software_deployments/{stack.ids()['deployment']}"
        assert sandbox.wait_for(
            lambda: sandbox.heat("GET", path)["software_deployment"]["status"] == "IN_PROGRESS", 240
        )
        sandbox.heat("POST", stack.path + "/resources/deployment/signal", {"deploy_status_code": 0})

    s.eventually(lambda: stack.ids().get("deployment"))
    answer()
    stack.expect("CREATE_COMPLETE").start_update(parameters={"script": "two"})
    answer()
    stack.expect("UPDATE_COMPLETE")
