# SPDX-License-Identifier: Apache-2.0
"""release_volumes, for attachments. Without it much of this hangs, so each stack has a short timeout."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

pytestmark = pytest.mark.cinder
SOON = {"timeout_mins": 2}


def attached(**more):
    return t.hot(**{"server": s.bare_server(), "volume": t.volume(), "attachment": s.attachment(), **more})


def ec2_attachment():
    return t.resource(
        "AWS::EC2::VolumeAttachment", InstanceId=t.ref("server"), VolumeId=t.ref("volume"), Device="/dev/vdb"
    )


def attach_in_nova(sandbox, server_id, volume_id):
    sandbox.nova("POST", f"/servers/{server_id}/os-volume_attachments", {"volumeAttachment": {"volumeId": volume_id}})
    s.eventually(lambda: s.show_volume(sandbox, volume_id)["status"] == "in-use")


def detach_in_nova(sandbox, server_id, volume_id):
    sandbox.nova("DELETE", f"/servers/{server_id}/os-volume_attachments/{volume_id}")
    s.eventually(lambda: s.show_volume(sandbox, volume_id)["status"] == "available")


def is_gone(sandbox, volume_id):
    return volume_id not in [each["id"] for each in sandbox.cinder("GET", "/volumes")["volumes"]]


@pytest.mark.fixes("Timed out", "timed out")
@pytest.mark.parametrize("state", ["in ERROR", "suspended", "in ERROR, and the volume nested"])
def test_a_stack_is_deleted_although_nova_detaches_nothing(cloud, sandbox, state):
    if "nested" in state:
        link = t.resource("OS::Cinder::VolumeAttachment", instance_uuid=t.param("server"), volume_id=t.ref("volume"))
        files = t.files(disk=t.hot(parameters={"server": ""}, volume=t.volume(), attachment=link))
        template = t.hot(server=s.bare_server(), disk=t.resource("disk.yaml", server=t.ref("server")))
        stack = sandbox.create(template, files=files, **SOON)
    else:
        stack = sandbox.create(attached(), **SOON)
    ids = stack.ids()
    if state == "suspended":
        s.server_action(sandbox, ids["server"], "suspend", "SUSPENDED")
    else:
        s.break_server(cloud, ids["server"])
    stack.delete()
    assert is_gone(sandbox, ids.get("volume") or ids["disk/volume"])


@pytest.mark.convergence
@pytest.mark.fixes("Timed out")
def test_a_server_in_error_is_replaced_and_its_volume_follows(cloud, sandbox):
    stack = sandbox.create(attached(), **SOON)
    old = stack.ids()
    s.break_server(cloud, old["server"])
    s.mark_unhealthy(stack, "server")
    new = stack.update().ids()
    assert new["server"] != old["server"] and s.servers_with(sandbox, old["volume"]) == [new["server"]]


@pytest.mark.fixes("is locked")
def test_a_server_that_stays_is_not_forced_and_going_back_completes(sandbox):
    stack = sandbox.create(attached(), **SOON)
    ids = stack.ids()
    with s.locked(sandbox, ids["server"]):
        assert "is locked" in s.fail_update(stack, t.hot(server=s.bare_server(), volume=t.volume()))
    assert stack.update(attached()).ids() == ids
    assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]


@pytest.mark.fixes("Volume in use")
def test_a_volume_that_a_guest_has_attached_waits_for_its_server(sandbox):
    slow = t.resource("OS::Heat::TestResource", "server", action_wait_secs={"delete": 5})
    stack = sandbox.create(t.hot(server=s.bare_server(), volume=t.volume(), slow=slow), **SOON)
    ids = stack.ids()
    attach_in_nova(sandbox, ids["server"], ids["volume"])
    stack.delete()
    assert is_gone(sandbox, ids["volume"])


@pytest.mark.parametrize("whose", ["another stack's", "one that waits for the volume"])
def test_a_volume_waits_for_no_server_that_will_not_go(sandbox, whose):
    if whose == "another stack's":
        server_id = sandbox.create(t.hot(server=s.bare_server())).ids()["server"]
        stack = sandbox.create(t.hot(volume=t.volume()), **SOON)
    else:
        stack = sandbox.create(t.hot(server=s.bare_server(), volume={**t.volume(), "depends_on": "server"}), **SOON)
        server_id = stack.ids()["server"]
    volume_id = stack.ids()["volume"]
    attach_in_nova(sandbox, server_id, volume_id)
    assert "Volume in use" in s.fail_delete(stack)
    detach_in_nova(sandbox, server_id, volume_id)


@pytest.mark.fixes("already attached")
@pytest.mark.parametrize("link", [s.attachment(), ec2_attachment()], ids=["cinder", "ec2"])
def test_an_unhealthy_attachment_is_repaired(sandbox, link):
    stack = sandbox.create(attached(attachment=link), **SOON)
    ids = stack.ids()
    for is_detached in (False, True):
        if is_detached:
            detach_in_nova(sandbox, ids["server"], ids["volume"])
        s.mark_unhealthy(stack, "attachment")
        assert stack.update().ids() == ids
        assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]


@pytest.mark.convergence
@pytest.mark.parametrize(
    "has_a_user", [False, pytest.param(True, marks=pytest.mark.fixes("already attached", "Invalid volume"))]
)
def test_a_renamed_attachment_stays_attached(sandbox, has_a_user):
    def template(name):
        users = {"user": t.resource("OS::Heat::None", name)} if has_a_user else {}
        return t.hot(server=s.bare_server(), volume=t.volume(), **{name: s.attachment()}, **users)

    ids = sandbox.create(template("old"), **SOON).update(template("new")).ids()
    assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]


@pytest.mark.fixes("already attached", "servers_with")
@pytest.mark.parametrize("then", ["again", "back"])
def test_the_reply_to_an_attach_is_lost(cloud, sandbox, then):
    without = t.hot(server=s.bare_server(), volume=t.volume())
    stack = sandbox.create(without, **SOON)
    with faults.failing(cloud, "^nova POST .*/os-volume_attachments", after=True, sandbox=sandbox):
        s.fail_update(stack, attached())
    ids = stack.update(attached() if then == "again" else without).ids()
    assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]] * (then == "again")


@pytest.mark.fixes("could not attach")
def test_an_attach_that_fails_in_the_background_fails_the_resource(sandbox):
    volume = t.volume(metadata={"embedded_fail": "attach"})
    stack = sandbox.create(t.hot(server=s.bare_server(), volume=volume), **SOON)
    assert "could not attach" in s.fail_update(stack, attached(volume=volume))


@pytest.mark.regression("1.2.0")
@pytest.mark.parametrize("way", ["update", "delete"])
def test_a_shelved_server_gives_up_its_volume(sandbox, way):
    stack = sandbox.create(attached(), timeout_mins=1)
    ids = stack.ids()
    s.server_action(sandbox, ids["server"], "shelve", "SHELVED_OFFLOADED")
    if way == "update":
        stack.update(t.hot(server=s.bare_server(), volume=t.volume()))
        assert s.show_volume(sandbox, ids["volume"])["status"] == "available"
    stack.delete()
    assert is_gone(sandbox, ids["volume"])


@pytest.mark.regression("1.2.0")
def test_a_volume_that_mentions_its_server_is_no_attachment(sandbox):
    stack = sandbox.create(attached(volume=t.volume(description=t.ref("server"))), **SOON)
    volume_id = stack.ids()["volume"]
    stack.delete()
    assert is_gone(sandbox, volume_id)


@pytest.mark.regression("1.2.0")
@pytest.mark.admin
def test_an_admin_attaches_a_volume_to_a_locked_server_and_detaches_it(sandbox):
    without = t.hot(server=s.bare_server(), volume=t.volume())
    stack = sandbox.create(without, **SOON)
    ids = stack.ids()
    with s.locked(sandbox, ids["server"]):
        stack.update(attached())
        assert s.servers_with(sandbox, ids["volume"]) == [ids["server"]]
        stack.update(without)
        assert s.servers_with(sandbox, ids["volume"]) == []


@pytest.mark.regression("1.2.0")
def test_a_stack_is_deleted_although_its_servers_host_is_down(sandbox):
    stack = sandbox.create(attached(server=s.bare_server(metadata={"embedded_host": "down"})), timeout_mins=1)
    volume_id = stack.ids()["volume"]
    stack.delete()
    assert is_gone(sandbox, volume_id)
