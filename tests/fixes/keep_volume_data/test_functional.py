# SPDX-License-Identifier: Apache-2.0
"""keep_volume_data."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.cloud.cloud import IMAGE
from tests.functional import support as s

pytestmark = pytest.mark.cinder
KEPT = "ids() == ids"


def ec2_volume(**properties):
    return t.resource("AWS::EC2::Volume", **{"AvailabilityZone": "nova", "Size": 2, **properties})


def with_backup(snippet):
    return {**snippet, "deletion_policy": "Snapshot"}


def backups_of(sandbox, volume_id):
    return [each["status"] for each in sandbox.cinder("GET", "/backups/detail", volume_id=volume_id)["backups"]]


@pytest.mark.fixes("CHECK_COMPLETE")
def test_a_check_during_a_backup_passes(sandbox):
    stack = sandbox.create(t.hot(volume=t.volume(metadata={"embedded_slow": "20"})))
    ids = stack.ids()
    sandbox.cinder("POST", "/backups", {"backup": {"volume_id": ids["volume"]}})
    try:
        assert s.check(stack) == "CHECK_COMPLETE"
        assert stack.update(stack.template()).ids() == ids
    finally:
        s.eventually(lambda: backups_of(sandbox, ids["volume"]) == ["available"])


@pytest.mark.fixes(KEPT)
@pytest.mark.parametrize("snippet", [t.volume(), ec2_volume()], ids=["cinder", "ec2"])
def test_a_check_during_an_outage_replaces_nothing(cloud, sandbox, snippet):
    stack = sandbox.create(t.hot(volume=snippet))
    ids = stack.ids()
    with faults.failing(cloud, "^cinder GET .*/volumes/", sandbox=sandbox):
        assert s.check(stack) == "CHECK_FAILED"
    assert stack.update(stack.template()).ids() == ids


@pytest.mark.needs("keep_volume_data")
def test_a_volume_that_stock_heats_check_has_failed_is_kept(cloud, stock, sandbox):
    stack = stock.create(t.hot(volume=t.volume()))
    ids = stack.ids()
    s.set_volume_status(cloud, ids["volume"], "maintenance")
    assert s.check(stack) == "CHECK_FAILED"
    s.set_volume_status(cloud, ids["volume"], "available")
    assert s.through(sandbox, stack).update(stack.template()).ids() == ids


@pytest.mark.fixes("UPDATE_FAILED")
@pytest.mark.parametrize("status", ["error_extending", pytest.param("error", marks=pytest.mark.regression("1.2.0"))])
def test_a_volume_with_an_error_is_replaced_only_when_it_is_marked(cloud, sandbox, status):
    stack = sandbox.create(t.hot(volume=t.volume()))
    ids = stack.ids()
    s.set_volume_status(cloud, ids["volume"], status)
    assert s.check(stack) == "CHECK_FAILED"
    outcome = stack.start_update(stack.template()).settle()
    assert outcome["stack_status"] == "UPDATE_FAILED"
    assert "still has its data" in outcome["stack_status_reason"] and stack.ids() == ids
    s.mark_unhealthy(stack, "volume")
    assert stack.update(stack.template()).ids() != ids


@pytest.mark.fixes("backups_of")
@pytest.mark.parametrize(
    "old, new", [(t.volume(size=2), t.volume()), (ec2_volume(), ec2_volume(Size=1))], ids=["cinder", "ec2"]
)
def test_a_refused_update_does_not_cost_the_backup(sandbox, old, new):
    stack = sandbox.create(t.hot(volume=with_backup(old)))
    volume_id = stack.ids()["volume"]
    s.fail_update(stack, t.hot(volume=with_backup(new)))
    stack.delete()
    assert backups_of(sandbox, volume_id) == ["available"]


@pytest.mark.fixes(KEPT)
def test_an_ec2_volume_is_kept_after_a_refused_update(sandbox):
    stack = sandbox.create(t.hot(volume=ec2_volume()))
    ids = stack.ids()
    s.fail_update(stack, t.hot(volume=ec2_volume(Size=3)))
    assert stack.update(t.hot(volume=ec2_volume())).ids() == ids


@pytest.mark.fixes("len(snapshots())")
def test_a_server_whose_update_has_failed_gets_its_snapshot(cloud, sandbox):
    def snapshots():
        return [each for each in sandbox.connection.image.images() if each.name.startswith(stack.name)]

    stack = sandbox.create(t.hot(server=with_backup(s.bare_server())))
    with faults.failing(cloud, "^nova PUT", sandbox=sandbox):
        s.fail_update(stack, t.hot(server=with_backup(s.bare_server(name="other"))))
    sandbox.heat("DELETE", stack.path)
    s.eventually(lambda: snapshots() or stack.show()["stack_status"] == "DELETE_COMPLETE")
    assert len(snapshots()) == 1
    # The fake hypervisor uploads nothing.
    sandbox.connection.image.update_image(snapshots()[0], disk_format="raw", container_format="bare")
    octets = {"Content-Type": "application/octet-stream"}
    sandbox.connection.image.put(f"/images/{snapshots()[0].id}/file", data=b"disk", headers=octets, raise_exc=True)
    stack.expect("DELETE_COMPLETE")


@pytest.mark.fixes(KEPT, "s.listed")
def test_another_spelling_replaces_nothing(sandbox):
    image_id = sandbox.connection.image.find_image(IMAGE).id
    stack = sandbox.create(t.hot(volume=t.volume(image=IMAGE)))
    ids = stack.ids()
    for properties in (
        {"image": image_id},
        {"image": image_id, "availability_zone": "nova"},
        {"imageRef": IMAGE, "scheduler_hints": {}},
    ):
        assert s.listed(stack.dry_run(t.hot(volume=t.volume(**properties)))).get("volume") != "replaced"
        assert stack.update(t.hot(volume=t.volume(**properties))).ids() == ids


def test_another_source_still_replaces_it(sandbox):
    stack = sandbox.create(t.hot(volume=t.volume()))
    ids = stack.ids()
    assert stack.update(t.hot(volume=t.volume(image=IMAGE))).ids() != ids


@pytest.mark.fixes("restores.calls")
def test_converge_restores_no_backup(cloud, sandbox):
    backup_id = s.back_up(sandbox, sandbox.create(t.hot(volume=t.volume())).ids()["volume"])
    stack = sandbox.create(t.hot(volume=t.volume(backup_id=backup_id)))
    with faults.failing(cloud, "^cinder POST .*/restore", times=0, sandbox=sandbox) as restores:
        stack.update(converge=True)
        assert restores.calls == []


@pytest.mark.regression("1.2.0")
def test_a_deletion_that_can_get_no_backup_names_the_ways_out(cloud, sandbox):
    stack = sandbox.create(t.hot(volume=with_backup(t.volume(metadata={"embedded_fail": "extend"}))))
    volume_id = stack.ids()["volume"]
    s.fail_update(stack, t.hot(volume=with_backup(t.volume(size=2, metadata={"embedded_fail": "extend"}))))
    assert f"openstack volume delete {volume_id}" in s.fail_delete(stack)
    s.set_volume_status(cloud, volume_id, "available")
    stack.delete()
    assert backups_of(sandbox, volume_id) == ["available"]


def terminated_with_its_server(policy):
    mappings = [{"volume_id": t.ref("root"), "delete_on_termination": True}]
    server = s.bare_server(block_device_mapping_v2=mappings)
    del server["properties"]["image"]
    return t.hot(root={**t.volume(image=IMAGE), "deletion_policy": policy}, server=server)


def volumes_of(sandbox):
    return [each["id"] for each in sandbox.cinder("GET", "/volumes")["volumes"]]


@pytest.mark.parametrize(
    "policy",
    [
        "Delete",
        *(pytest.param(each, marks=pytest.mark.fixes("== expected", "DELETE")) for each in ("Retain", "Snapshot")),
    ],
)
def test_a_root_volumes_policy_wins_over_delete_on_termination(alone, policy):
    stack = alone.create(terminated_with_its_server(policy))
    root = stack.ids()["root"]
    stack.delete()
    expected = {"Delete": ([], []), "Retain": ([root], []), "Snapshot": ([], ["available"])}[policy]
    assert (volumes_of(alone), backups_of(alone, root)) == expected


@pytest.mark.fixes("s.fail_delete(stack)")
def test_a_server_stays_if_nova_does_not_clear_delete_on_termination(cloud, alone):
    stack = alone.create(terminated_with_its_server("Retain"))
    ids = stack.ids()
    with faults.failing(cloud, "^nova PUT .*/os-volume_attachments/", sandbox=alone):
        assert "503" in s.fail_delete(stack)
    assert s.exists(alone, ids["server"])
    stack.delete()
    assert volumes_of(alone) == [ids["root"]]
