# SPDX-License-Identifier: Apache-2.0
"""release_volumes, for servers that map a volume."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s

pytestmark = [pytest.mark.cinder, pytest.mark.convergence]
IN_USE = ("Invalid volume", "Invalid input received")


def host(release, consents=True, name="server", mappings=(), **properties):
    mappings = [{"volume_id": t.ref("root"), "boot_index": 0}, *mappings]
    server = t.server({"flavor": FLAVOR}, {"port": t.ref("port")}, block_device_mapping_v2=mappings, **properties)
    server["properties"].update(user_data=release, user_data_format="RAW")
    return {
        name: s.consenting(server) if consents else server,
        "root": t.volume(image=IMAGE),
        "port": t.neutron("Port", network=t.ref("net")),
        **t.private_network(),
    }


def assert_whole(stack, root, name="server"):
    ids = stack.ids()
    assert ids["root"] == root and s.servers_with(stack.sandbox, root) == [ids[name]]
    s.assert_wired(stack, "", name)


@pytest.mark.fixes(*IN_USE, "in use")
@pytest.mark.parametrize("name", ["server", "renamed"])
def test_a_new_server_gets_the_root_volume(sandbox, name):
    def template(release, name):
        return t.hot(**host(release, name=name), user=t.resource("OS::Heat::Value", value=t.ref(name)))

    stack = sandbox.create(template("one", "server"))
    ids = stack.ids()
    assert stack.update(template("two", name)).ids()[name] != ids["server"]
    assert_whole(stack, ids["root"], name)


@pytest.mark.fixes("delete_before_replace")
def test_without_the_mark_nothing_is_touched_however_often_it_is_sent(sandbox):
    stack = sandbox.create(t.hot(**host("one", consents=False)))
    ids = stack.ids()
    for _ in range(2):
        assert "delete_before_replace" in s.fail_update(stack, t.hot(**host("two", consents=False)))
    assert stack.ids() == ids
    assert_whole(stack, ids["root"])
    assert stack.update(t.hot(**host("one", consents=False))).ids() == ids


@pytest.mark.fixes(*IN_USE)
def test_a_server_that_is_marked_unhealthy_needs_no_consent(sandbox):
    stack = sandbox.create(t.hot(**host("one", consents=False)))
    ids = stack.ids()
    s.mark_unhealthy(stack, "server")
    assert stack.update().ids()["server"] != ids["server"]
    assert_whole(stack, ids["root"])


@pytest.mark.fixes("would delete volume")
def test_no_volume_goes_with_the_old_server(sandbox):
    def template(release):
        mappings = [{"volume_id": t.ref("data"), "boot_index": -1, "delete_on_termination": True}]
        return t.hot(**host(release, mappings=mappings), data=t.volume())

    stack = sandbox.create(template("one"))
    ids = stack.ids()
    assert f"would delete volume {ids['data']}" in s.fail_update(stack, template("two"))
    assert s.servers_with(sandbox, ids["data"]) == [ids["server"]]
    assert_whole(stack, ids["root"])


@pytest.mark.needs("pass_on_addresses")
@pytest.mark.parametrize("way_back", ["update", "rollback"])
@pytest.mark.parametrize("failing", ["server", "other"])
def test_going_back_gives_a_server_again_although_the_old_template_has_no_mark(sandbox, failing, way_back):
    old = t.hot(**host("one", consents=False))
    if failing == "server":
        new = t.hot(**host("two", availability_zone="nowhere"))
    else:
        new = t.hot(**host("two"), failure=s.failure("server"))
    stack = sandbox.create(old)
    ids = stack.ids()
    if way_back == "rollback":
        s.roll_back(stack, new)
    else:
        s.fail_update(stack, new)
        stack.update(old)
    assert_whole(stack, ids["root"])


@pytest.mark.fixes(*IN_USE)
def test_a_member_that_is_replaced_whole_passes_on_its_parents_volume(sandbox):
    mappings = [{"volume_id": t.param("volume"), "device_name": "vda"}]
    server = t.server({"flavor": FLAVOR}, {"allocate_network": "none"}, block_device_mapping=mappings)
    files = t.files(member=t.hot(parameters={"volume": ""}, server=server))
    stack = sandbox.create(
        t.hot(root=t.volume(image=IMAGE), host=t.resource("member.yaml", volume=t.ref("root"))), files=files
    )
    s.mark_unhealthy(stack, "host")
    ids = stack.update().ids()
    assert s.servers_with(sandbox, ids["root"]) == [ids["host/server"]]


def test_a_server_of_another_stack_keeps_its_volume(sandbox):
    other = sandbox.create(t.hot(**t.boot_from_volume(sandbox.server, size=1))).ids()
    server = t.server(
        {"flavor": FLAVOR}, {"allocate_network": "none"}, block_device_mapping_v2=[{"volume_id": other["root"]}]
    )
    s.fail_update(sandbox.create(t.hot()), t.hot(server=s.consenting(server)))
    assert s.servers_with(sandbox, other["root"]) == [other["server"]]


def two_servers(first, second, marks=(True, True), depends_on=()):
    def mapping(volume, mark, *depends_on):
        snippet = s.bare_server(block_device_mapping_v2=[{"volume_id": t.ref(volume), "boot_index": -1}])
        return {**(s.consenting(snippet) if mark else snippet), "depends_on": list(depends_on)}

    servers = {"first": mapping(first, marks[0]), "second": mapping(second, marks[1], *depends_on)}
    return t.hot(one=t.volume(), other=t.volume(), **servers)


@pytest.mark.regression("1.2.0")
@pytest.mark.parametrize("is_late", [False, True])
def test_two_marked_servers_swap_their_volumes(sandbox, is_late):
    """Which of the two is replaced first is a race, so one is also made late."""
    stack = sandbox.create(two_servers("one", "other"), timeout_mins=2)
    swapped = two_servers("other", "one", depends_on=["delay"] * is_late)
    swapped["resources"]["delay"] = t.delay(8)
    ids = stack.update(swapped).ids()
    assert [s.servers_with(sandbox, ids[name]) for name in ("other", "one")] == [[ids["first"]], [ids["second"]]]


def test_one_servers_mark_is_no_consent_for_another(sandbox):
    stack = sandbox.create(two_servers("one", "other"), timeout_mins=2)
    second = stack.ids()["second"]
    stack.start_update(two_servers("other", "one", marks=(True, False))).settle()
    ids = stack.ids()
    assert not [each for each in s.events(stack) if f"deletes second [{second}] first" in each]
    assert s.exists(sandbox, ids["second"]) or s.exists(sandbox, second)


@pytest.mark.regression("1.2.0")
@pytest.mark.without_a_broker
def test_a_soft_deleted_server_still_has_its_volume(sandbox):
    soft = {"metadata": {"embedded_delete": "soft"}}
    stack = sandbox.create(t.hot(**host("one", **soft)), timeout_mins=2)
    ids = stack.ids()
    sandbox.nova("DELETE", f"/servers/{ids['server']}")
    s.eventually(lambda: sandbox.nova("GET", f"/servers/{ids['server']}")["server"]["status"] == "SOFT_DELETED")
    template = t.hot(**host("two", name="renamed", **soft), user=t.resource("OS::Heat::None", "renamed"))
    stack.update(t.hot(**host("one", **soft), user=t.resource("OS::Heat::None", "server")))
    template["resources"]["renamed"]["properties"]["networks"] = [{"allocate_network": "none"}]
    assert s.servers_with(sandbox, ids["root"]) == [ids["server"]]
    assert [stack.update(template).ids()["renamed"]] == s.servers_with(sandbox, ids["root"])
