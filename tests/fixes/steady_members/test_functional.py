# SPDX-License-Identifier: Apache-2.0
"""steady_members."""

import pytest

from heat_fixes.probes import templates as t
from tests import guest_agent
from tests.functional import support as s

TEST = "OS::Heat::TestResource"
MEMBER = t.hot(
    parameters={"release": "", "fail": False}, app=t.resource(TEST, value=t.param("release"), fail=t.param("fail"))
)
FILES = t.files(member=MEMBER)


def rolling(release, size=3, batch=1, **more):
    member = {"type": "member.yaml", "properties": {"release": release, "fail": release.startswith("bad")}}
    policy = {"min_in_service": 2, "max_batch_size": batch}
    group = t.resource(
        "OS::Heat::AutoScalingGroup", resource=member, rolling_updates=policy, min_size=size, max_size=6, **more
    )
    return t.hot(group=group)


def releases(stack):
    """Return the release of each member, or "failed"."""
    members = stack.nested("group").template()["resources"]
    states = stack.resources("member.yaml")
    is_up = {name: states[f"group/{name}"]["resource_status"].endswith("COMPLETE") for name in members}
    return sorted(each["properties"]["release"] if is_up[name] else "failed" for name, each in members.items())


@pytest.mark.fixes("releases(stack)")
@pytest.mark.quick
def test_a_retry_takes_no_more_members_out_of_service(sandbox):
    stack = sandbox.create(rolling("good"), files=FILES)
    for release in ("bad", "bad", "bad too"):
        s.fail_update(stack, rolling(release))
        assert releases(stack) == ["failed", "good", "good"]
    assert releases(stack.update(rolling("better"))) == ["better"] * 3


@pytest.mark.fixes("releases(stack")
@pytest.mark.parametrize("more", [{}, {"desired_capacity": 2}, {"batch": 2}], ids=str)
def test_a_spare_member_is_not_kept(sandbox, more):
    stack = sandbox.create(rolling("good", 2, **more), files=FILES)
    for _ in range(2):
        s.fail_update(stack, rolling("bad", 2, **more))
        assert releases(stack).count("good") == 2
    assert releases(stack.update(rolling("better", 2, **more))) == ["better"] * 2


@pytest.mark.parametrize("way", ["back", "rollback"])
def test_going_back_keeps_the_old_members(sandbox, way):
    stack = sandbox.create(rolling("good", 2), files=FILES)
    before = stack.ids()
    if way == "back":
        s.fail_update(stack, rolling("bad", 2))
        stack.update(rolling("good", 2))
    else:
        s.roll_back(stack, rolling("bad", 2))
    assert stack.ids() == before


def growing(size, member, **others):
    sizes = {"min_size": 1, "max_size": 3, "desired_capacity": size}
    return t.hot(group=t.resource("OS::Heat::AutoScalingGroup", resource=member, **sizes), **others)


@pytest.mark.fixes("before.items() <= stack.ids(kind).items()")
@pytest.mark.cinder
@pytest.mark.parametrize("size_is_in", ["the template", "a nested parameter", "a nested template"])
def test_a_rollback_keeps_the_old_volume(request, sandbox, legacy, size_is_in):
    kind = "OS::Cinder::Volume"

    def with_size(size, **others):
        desired = t.param("size") if size_is_in == "a nested parameter" else size
        inner = growing(desired, {"type": kind, "properties": {"size": 1}}, parameters={"size": 0})
        nested = {"group": t.resource("inner.yaml", size=size)}
        resources = inner["resources"] if size_is_in == "the template" else nested
        return {"template": t.hot(**resources, **others), "files": t.files(inner=inner)}

    stack = sandbox.create(**with_size(1))
    before = stack.ids(kind)
    s.roll_back(stack, **with_size(2, failure=s.failure("group")))
    assert before.items() <= stack.ids(kind).items()
    if legacy and size_is_in == "a nested template":
        reason = "the legacy engine rolls back with the new version of a nested template, on stock Heat too"
        request.applymarker(pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason))
    assert stack.ids(kind) == before


def test_once_an_update_has_completed_the_oldest_member_goes(sandbox):
    member = {"type": "OS::Heat::RandomString"}
    stack = sandbox.create(growing(1, member))
    oldest = stack.ids(member["type"])
    sandbox.wait_for(lambda: False, 1)
    assert stack.update(growing(2, member)).update(growing(1, member)).ids(member["type"]).keys().isdisjoint(oldest)


def deployed_to(servers, **others):
    properties = {"input_values": {"code": "0"}, "signal_transport": "HEAT_SIGNAL"}
    group = t.resource("OS::Heat::SoftwareDeploymentGroup", servers=servers, **properties)
    group["update_policy"] = {"rolling_update": {"max_batch_size": 1}}
    return {
        **t.hot(deployments=group, **others),
        "outputs": {"said": {"value": {"get_attr": ["deployments", "deploy_stdouts"]}}},
    }


@pytest.mark.fixes("is incorrect")
def test_a_deployment_group_follows_a_removal(heat, alone):
    def template(*removed):
        server = s.bare_server(user_data_format="SOFTWARE_CONFIG", software_config_transport="POLL_SERVER_HEAT")
        group = t.resource("OS::Heat::ResourceGroup", count=2, removal_policies=[{"resource_list": removed}])
        group["properties"]["resource_def"] = {"type": s.SERVER, "properties": server["properties"]}
        return deployed_to({"get_attr": ["group", "refs_map"]}, group=group)

    with guest_agent.playing(heat, alone) as guests:
        stack = alone.create(template()).update(template("0"))
    ids = stack.ids()
    assert stack.outputs()["said"] == {name: ids[f"group/{name}"] for name in ("1", "2")}
    assert [guests[ids[f"group/{name}"]].ran for name in ("1", "2")] == [[("CREATE", "0")]] * 2


@pytest.mark.fixes("is incorrect")
@pytest.mark.parametrize("before, after", [("z", "abz"), ("abc", "xy"), ("abc", "cd")])
def test_a_deployment_group_gets_other_names(sandbox, before, after):
    def template(names):
        written = deployed_to({name: f"server-{name}" for name in names})
        written["resources"]["deployments"]["properties"]["signal_transport"] = "NO_SIGNAL"
        return written

    stack = sandbox.create(template(before))
    kept = {path: each for path, each in stack.ids().items() if path[-2:] in [f"/{name}" for name in after]}
    assert sorted(stack.update(template(after)).nested("deployments").ids()) == list(after)
    assert kept.items() <= stack.ids().items()
