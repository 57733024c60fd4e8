# SPDX-License-Identifier: Apache-2.0
"""departed_creator, with a tree of stacks."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.backport


@pytest.mark.needs("nested_credentials")
@pytest.mark.fixes("403 Forbidden")
def test_a_colleague_takes_over_a_scaling_group_from_a_user_who_lost_their_role(cloud, heat, sandbox):
    name, project = sandbox.unique("user"), sandbox.access.project_id
    user = cloud.add_to_keystone("user", name=name, domain_id="default", password=cloud.password)
    (role,) = cloud.call("GET", "keystone", "/v3/roles?name=member")["roles"]
    grant = f"/v3/projects/{project}/users/{user}/roles/{role['id']}"
    cloud.call("PUT", "keystone", grant)
    creator = heat.sandbox(name, "demo")
    inner = s.scaling_template(1, "OS::Heat::None")
    stack = creator.create(t.hot(inner=t.resource("inner.yaml")), files=t.files(inner=inner))
    sandbox.adopt_stacks(creator)
    cloud.call("DELETE", "keystone", grant)
    s.scale_up(stack.update().nested("inner"))
    assert len(stack.ids("OS::Heat::None")) == 2
