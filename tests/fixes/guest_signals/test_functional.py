# SPDX-License-Identifier: Apache-2.0
"""guest_signals. The guests are played with the credentials in their user data."""

import json
import sys
from pathlib import Path

import pytest

from heat_fixes.probes import templates as t
from tests import commands, guest_agent
from tests.functional import support as s

HANGS = "_IN_PROGRESS after 90 s"


def polling_server(**properties):
    return s.bare_server(user_data_format="SOFTWARE_CONFIG", software_config_transport="POLL_SERVER_HEAT", **properties)


def deployed(code, boot="one", **others):
    config = t.resource("OS::Heat::SoftwareConfig", group="script", config=f"exit {code}")
    settings = {"actions": ["CREATE", "UPDATE", "DELETE"], "signal_transport": "HEAT_SIGNAL"}
    deployment = t.resource("OS::Heat::SoftwareDeployment", server=t.ref("server"), config=t.ref("config"), **settings)
    return t.hot(server=polling_server(user_data=boot), config=config, deployment=deployment, **others)


@pytest.fixture
def guests(heat, alone):
    with guest_agent.playing(heat, alone) as guests:
        yield guests
        for server in alone.nova("GET", "/servers")["servers"]:  # or a deletion that hangs would take minutes
            alone.nova("DELETE", "/servers/" + server["id"])


@pytest.mark.fixes(HANGS)
@pytest.mark.convergence
@pytest.mark.quick
def test_a_failed_deployment_is_tried_again(alone, guests):
    stack = alone.start(deployed(1)).expect("CREATE_FAILED")
    s.end_in("UPDATE_COMPLETE", stack.start_update(deployed(0)))
    assert guests[stack.ids()["server"]].ran == [("CREATE", "1"), ("CREATE", "0"), ("DELETE", "0")]


@pytest.mark.convergence
@pytest.mark.parametrize("is_rolled_back", [pytest.param(False, marks=pytest.mark.fixes(HANGS)), True])
def test_the_guest_of_a_replaced_server_runs_its_delete(alone, guests, is_rolled_back):
    stack = alone.create(deployed(0))
    old = stack.ids()["server"]
    if is_rolled_back:
        s.end_in("ROLLBACK_COMPLETE", stack.start_update(deployed(1, "two"), disable_rollback=False))
        (new,) = guests.keys() - {old}
        assert stack.ids()["server"] == old and guests[old].ran == [("CREATE", "0")]
        assert guests[new].ran == [("CREATE", "1"), ("DELETE", "0")]
    else:
        s.end_in("UPDATE_COMPLETE", stack.start_update(deployed(0, "two")))
        assert guests[old].ran == [("CREATE", "0"), ("DELETE", "0")]
        assert guests[stack.ids()["server"]].ran == [("CREATE", "0")]


@pytest.mark.fixes("old.poll()")
@pytest.mark.convergence
def test_a_stack_user_reaches_its_own_resource_and_no_other(heat, alone):
    with guest_agent.playing(heat, alone) as guests:
        stack = alone.create(deployed(0, neighbour=polling_server()))
        foreign = guest_agent.Guest(heat, alone.create(t.hot(server=polling_server())).ids()["server"])
        old, neighbour = guests[stack.ids()["server"]], guest_agent.Guest(heat, stack.ids()["neighbour"])
    stack.start_update(deployed(0, "two", neighbour=polling_server()))
    try:
        s.eventually(lambda: stack.ids()["server"] not in ("", old.server_id))
        new = guest_agent.Guest(heat, stack.ids()["server"])
        s.eventually(new.deployments)
        assert old.poll().ok
        for guest in (old, new):
            assert guest.poll().json()["metadata"]["os-collect-config"]["heat"] == guest.settings
        place, (inputs,) = old.settings["stack_id"], new.deployments().values()
        assert old.user.request("GET", place, "neighbour", "metadata").status_code == 403
        for other, refusal in ((neighbour, 403), (foreign, 404)):
            assert other.user.request("GET", place, "server", "metadata").status_code == refusal
            assert new.signal(inputs, "0", other.user).status_code == refusal
        (old_inputs,) = old.deployments().values()
        assert old.signal(old_inputs, "0").ok
        assert not alone.wait_for(lambda: stack.resources()["deployment"]["resource_status"] != "CREATE_IN_PROGRESS", 4)
    finally:
        for server in alone.nova("GET", "/servers")["servers"]:
            alone.nova("DELETE", "/servers/" + server["id"])


@pytest.mark.convergence
def test_os_collect_config_gets_the_delete_of_a_replaced_server(heat, alone, tmp_path):
    """It finds Heat in the catalog, which has the one with the package."""

    def actions():
        program = Path(sys.executable).with_name("os-collect-config")
        result = commands.run(program, "heat", "--print", "--config-file", tmp_path / "occ.conf")
        inputs = [
            each
            for config in json.loads(result.stdout).get("heat", {}).get("deployments", ())
            for each in config["inputs"]
        ]
        return [each["value"] for each in inputs if each["name"] == "deploy_action"]

    with guest_agent.playing(heat, alone) as guests:
        stack = alone.create(deployed(0))
        old = guests[stack.ids()["server"]]
        settings = "".join(f"{key} = {value}\n" for key, value in old.settings.items() if value)
        (tmp_path / "occ.conf").write_text(f"[DEFAULT]\ncollectors = heat\ncachedir = {tmp_path}\n[heat]\n{settings}")
        old.work, work = lambda: None, old.work
        stack.start_update(deployed(0, "two"))
        s.eventually(lambda: actions() == ["DELETE"])
        old.work = work
        stack.expect("UPDATE_COMPLETE").delete()


@pytest.mark.fixes(HANGS)
@pytest.mark.convergence
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_cancelled_script_is_not_waited_for(alone, guests, is_nested):
    def request(code):
        top = t.hot(inner=t.resource("inner.yaml")) if is_nested else deployed(code)
        return {"template": top, "files": t.files(inner=deployed(code))}

    stack = alone.create(**request(0))
    ids, (guest,) = stack.ids("OS::Heat::SoftwareDeployment"), guests.values()
    stack.start_update(**request("never"))
    s.eventually(lambda: ("UPDATE", "never") in guest.ran)
    alone.heat("POST", stack.path + "/actions", {"cancel_update": None})
    s.end_in("ROLLBACK_COMPLETE", stack)
    assert guest.ran == [("CREATE", "0"), ("UPDATE", "never"), ("UPDATE", "0")]
    assert stack.ids("OS::Heat::SoftwareDeployment") == ids


@pytest.mark.convergence
def test_an_update_that_overtakes_a_script_waits_for_it(alone, guests):
    stack = alone.create(deployed(0))
    (guest,) = guests.values()
    stack.start_update(deployed("never"))
    s.eventually(lambda: ("UPDATE", "never") in guest.ran)
    stack.start_update(deployed("00"))
    assert not alone.wait_for(lambda: len(guest.ran) > 2, 10)
    guest.signal(*guest.deployments().values(), "0")
    stack.settle()
    assert [action for action, _ in guest.ran[:3]] == ["CREATE", "UPDATE", "UPDATE"]


@pytest.mark.fixes("is SHUTOFF")
def test_a_deletion_says_which_stopped_server_it_waits_for(alone, guests):
    stack = alone.create(deployed(0))
    server = stack.ids()["server"]
    s.server_action(alone, server, "os-stop", "SHUTOFF")
    alone.heat("DELETE", stack.path)
    assert alone.wait_for(lambda: any(server in each and "is SHUTOFF" in each for each in s.events(stack)), 30)
    alone.nova("POST", f"/servers/{server}/action", {"os-start": None})
    s.end_in("DELETE_COMPLETE", stack)


def awaited(says):
    user_data = {"list_join": [" ", [says, {"get_attr": ["handle", "curl_cli"]}]]}
    return t.hot(
        handle=t.resource("OS::Heat::WaitConditionHandle"),
        server=s.bare_server(user_data_format="RAW", user_data=user_data),
        ready=t.resource("OS::Heat::WaitCondition", "server", handle=t.ref("handle"), timeout=90),
    )


@pytest.mark.fixes("the guest said FAILURE")
def test_a_wait_condition_fails_on_each_new_failure_and_then_completes(alone, guests):
    stack = alone.start(awaited("FAILURE once")).expect("CREATE_FAILED")
    assert "the guest said FAILURE" in s.fail_update(stack, awaited("FAILURE twice"))
    stack.update(awaited("SUCCESS now"))


@pytest.mark.parametrize("kind", ["OS::Heat::", "AWS::CloudFormation::"])
def test_a_failure_that_is_sent_again_with_its_id_counts_again(sandbox, kind):
    def named(**values):
        return (
            {key.title().replace("Id", "UniqueId"): value for key, value in values.items()} if "AWS" in kind else values
        )

    handle = t.resource(kind + "WaitConditionHandle")
    template = t.hot(
        handle=handle, ready=t.resource(kind + "WaitCondition", **named(handle=t.ref("handle"), timeout=60))
    )
    stack = sandbox.create(t.hot(handle=handle))
    for count in (1, 2):
        sandbox.heat(
            "POST", stack.path + "/resources/handle/signal", named(id="same", status="FAILURE", reason="no", data="")
        )
        s.eventually(lambda count=count: sum("Signal:" in each for each in s.events(stack)) == count)
        assert "WaitConditionFailure" in s.fail_update(stack, template)
