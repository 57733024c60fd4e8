# SPDX-License-Identifier: Apache-2.0
"""finish_volume_updates."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

pytestmark = pytest.mark.cinder
SOON = {"timeout_mins": 2}


def attached(**properties):
    return t.hot(server=s.bare_server(), volume=t.volume(**properties), attachment=s.attachment())


@pytest.mark.fixes("servers_with")
def test_a_volume_is_attached_again_after_a_restore_and_the_backup_can_be_dropped(sandbox):
    stack = sandbox.create(attached())
    ids = stack.ids()
    stack.update(attached(backup_id=s.back_up(sandbox, ids["volume"])))
    assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]
    assert stack.update(attached()).ids() == ids
    assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]


@pytest.mark.fixes("servers_with")
def test_it_is_attached_again_after_a_refused_restore(sandbox):
    too_large = s.back_up(sandbox, sandbox.create(t.hot(volume=t.volume(size=2))).ids()["volume"])
    stack = sandbox.create(attached())
    ids = stack.ids()
    assert "too small" in s.fail_update(stack, attached(backup_id=too_large))
    assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]


@pytest.mark.fixes("servers_with")
def test_going_back_attaches_it_after_an_outage(cloud, sandbox):
    stack = sandbox.create(attached())
    ids = stack.ids()
    with faults.failing(cloud, "^nova POST .*/os-volume_attachments", sandbox=sandbox):
        s.fail_update(stack, attached(read_only=True))
    stack.update(attached())
    assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]
    assert s.show_volume(sandbox, ids["volume"])["metadata"]["readonly"] == "False"


@pytest.mark.fixes("UPDATE_FAILED")
def test_a_retype_that_cinder_does_not_make_fails(sandbox):
    stack = sandbox.create(t.hot(volume=t.volume(volume_type="standard")))
    ids = stack.ids()
    outcome = stack.start_update(t.hot(volume=t.volume(volume_type="archive"))).settle()
    print(outcome["stack_status_reason"])
    assert outcome["stack_status"] == "UPDATE_FAILED"
    assert "did not change the volume's type" in outcome["stack_status_reason"]
    assert stack.update(t.hot(volume=t.volume(volume_type="fast", size=2))).ids() == ids
    volume = s.show_volume(sandbox, ids["volume"])
    assert (volume["volume_type"], volume["size"]) == ("fast", 2)


@pytest.mark.fixes("UPDATE_FAILED", "new_type", "retypes.calls")
def test_the_same_type_by_its_id_or_none_is_no_retype(cloud, sandbox):
    (type_id,) = [each["id"] for each in sandbox.cinder("GET", "/types")["volume_types"] if each["name"] == "fast"]
    stack = sandbox.create(t.hot(volume=t.volume(volume_type="fast")))
    with faults.failing(cloud, "^cinder POST .*/action", times=0, sandbox=sandbox) as retypes:
        stack.update(t.hot(volume=t.volume(volume_type=type_id)))
        stack.update(t.hot(volume=t.volume()))
        assert retypes.calls == []


@pytest.mark.fixes("readonly")
def test_what_is_dropped_is_reset(sandbox):
    stack = sandbox.create(t.hot(volume=t.volume(name="data", description="old", read_only=True)))
    volume = s.show_volume(sandbox, stack.update(t.hot(volume=t.volume())).ids()["volume"])
    assert volume["metadata"]["readonly"] == "False"
    assert volume["name"].startswith(stack.name) and not volume["description"]


@pytest.mark.fixes("root device")
def test_a_root_volume_that_would_have_to_be_detached_fails_at_once(sandbox):
    resources = t.boot_from_volume(sandbox.server, size=1)
    stack = sandbox.create(t.hot(**resources))
    resources["root"]["properties"]["read_only"] = True
    assert "root device" in s.fail_update(stack, t.hot(**resources), **SOON)
    ids = stack.update(t.hot(**t.boot_from_volume(sandbox.server, size=1))).ids()
    assert s.servers_with(sandbox, ids["root"]) == [ids["server"]]


@pytest.mark.fixes("cannot grow")
def test_sending_a_size_again_that_has_failed_does_not_hang(sandbox):
    stack = sandbox.create(t.hot(volume=t.volume(metadata={"embedded_fail": "extend"})))
    assert "error_extending" in s.fail_update(
        stack, t.hot(volume=t.volume(size=2, metadata={"embedded_fail": "extend"}))
    )
    assert "cannot grow" in s.fail_update(stack, **SOON)


def test_one_update_changes_a_volume_and_drops_its_attachment(sandbox):
    stack = sandbox.create(attached(), **SOON)
    stack.update(t.hot(server=s.bare_server(), volume=t.volume(read_only=True)))
    volume = s.show_volume(sandbox, stack.ids()["volume"])
    assert (volume["status"], volume["metadata"]["readonly"]) == ("available", "True")


@pytest.mark.regression("1.2.0")
@pytest.mark.convergence  # on the legacy engine, the held read stops all of the stack's resources
def test_a_volume_stays_off_if_its_attachment_is_dropped_while_it_is_detached(cloud, sandbox):
    """A hook keeps the attachment's deletion back until the volume is off its server, and a held read keeps it off."""
    template = attached()
    template["resources"]["user"] = t.resource("OS::Heat::TestResource", "attachment")
    stack = sandbox.create(template, **SOON)
    ids = stack.ids()
    dropped = t.hot(server=s.bare_server(), volume=t.volume(read_only=True), user=t.resource("OS::Heat::TestResource"))
    with faults.failing(
        cloud, "^nova GET .*/os-volume_attachments/", nth=2, times=1, hold=True, sandbox=sandbox
    ) as read:
        stack.start_update(dropped, environment=s.restricting("user", hooks="pre-update"))
        s.eventually(lambda: read.is_holding and any("paused until Hook" in each for each in s.events(stack)))
        s.eventually(lambda: s.show_volume(sandbox, ids["volume"])["status"] == "available")
        sandbox.heat("POST", stack.path + "/resources/user/signal", {"unset_hook": "pre-update"})
        s.eventually(
            lambda: stack.resources().get("attachment", {}).get("resource_status") in (None, "DELETE_COMPLETE")
        )
    stack.expect("UPDATE_COMPLETE")
    assert s.show_volume(sandbox, ids["volume"])["status"] == "available"


@pytest.mark.regression("1.2.0")
def test_an_extension_that_cinders_scheduler_refuses_fails_the_update(sandbox):
    stack = sandbox.create(t.hot(volume=t.volume()), **SOON)
    assert "did not extend" in s.fail_update(stack, t.hot(volume=t.volume(size=10_000_000)))
    assert s.show_volume(sandbox, stack.update(t.hot(volume=t.volume())).ids()["volume"])["size"] == 1
