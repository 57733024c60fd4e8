# SPDX-License-Identifier: Apache-2.0
"""retired_image."""

import pytest

from heat_fixes.probes import Sandbox, templates as t
from heat_fixes.probes.sandbox import CloudRefused, call
from tests.cloud import faults
from tests.cloud.cloud import FLAVOR
from tests.functional import support as s


@pytest.fixture
def image(sandbox):
    """The name of an image, and a function that deletes it."""
    name, glance = Sandbox.unique("image"), sandbox.connection.image
    path = (
        "/images/"
        + call(glance, "POST", "/images", {"name": name, "disk_format": "raw", "container_format": "bare"})["id"]
    )
    glance.put(path + "/file", data=b"disk", headers={"Content-Type": "application/octet-stream"}, raise_exc=True)
    return name, lambda: call(glance, "DELETE", path)


@pytest.mark.fixes("No images matching")
def test_a_group_shrinks_and_cannot_grow(sandbox, networks, image):
    name, delete = image
    stack = s.create_group(sandbox, 2, {"server": s.server(image=name, networks=[{"network": networks["network"]}])})
    servers = stack.ids(s.SERVER)
    delete()
    assert stack.update(parameters={"count": 1}).ids(s.SERVER) == {"group/0/server": servers["group/0/server"]}
    assert "No images matching" in s.fail_update(stack, parameters={"count": 2})


@pytest.mark.fixes("No images matching")
def test_a_server_is_updated_in_place_and_not_cut_off_for_a_replacement(sandbox, networks, image):
    name, delete = image

    def template(**properties):
        return t.hot(
            port=t.neutron("Port", network=networks["network"]), server=s.server(**{"image": name, **properties})
        )

    stack = sandbox.create(template())
    ids = stack.ids()
    delete()
    assert stack.update(template(metadata={"a": "b"})).ids() == ids
    assert sandbox.nova("GET", "/servers/" + ids["server"])["server"]["metadata"] == {"a": "b"}
    with pytest.raises(CloudRefused, match="No images matching"):
        stack.start_update(template(image=name + "-typo"))
    with pytest.raises(CloudRefused, match="No images matching"):
        stack.start_update(template(user_data="new"))
    s.assert_wired(stack, "")


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize("cause", ["user_data", "config", "unhealthy"])
def test_a_replacement_is_refused_before_a_port_is_touched(sandbox, networks, image, cause):
    name, delete = image

    def template(script="one", **properties):
        port = t.neutron("Port", network=networks["network"], replacement_policy="REPLACE_ALWAYS")
        server = s.server(**{"image": name, "user_data": t.ref("config"), "user_data_format": "RAW", **properties})
        return t.hot(port=port, config=t.resource("OS::Heat::SoftwareConfig", config=script), server=server)

    stack = sandbox.create(template())
    delete()
    ids = stack.update().ids()
    if cause == "unhealthy":
        s.mark_unhealthy(stack, "server")
    changes = {"user_data": template(user_data="new"), "config": template("two"), "unhealthy": template()}
    with pytest.raises(CloudRefused, match="No images matching"):
        stack.start_update(changes[cause]).settle()
    assert s.attached_ports(sandbox, ids["server"]) == {ids["port"]}


@pytest.mark.fixes("No images matching")
@pytest.mark.regression("1.1.0")
def test_a_cloudformation_template(sandbox, networks, image):
    name, delete = image
    properties = s.server(image=name, networks=[{"network": networks["network"]}])["properties"]
    resources = {"server": {"Type": s.SERVER, "Properties": properties}}
    stack = sandbox.create({"AWSTemplateFormatVersion": "2010-09-09", "Resources": resources})
    ids = stack.ids()
    delete()
    assert stack.update().ids() == ids


@pytest.mark.regression("1.1.0")
def test_an_outage_of_glance_is_not_taken_for_a_missing_image(cloud, sandbox, networks):
    stack = sandbox.create(t.hot(server=s.server(networks=[{"network": networks["network"]}])))
    with faults.failing(cloud, "glance GET", sandbox=sandbox), pytest.raises(CloudRefused, match="503"):
        stack.start_update().settle()


@pytest.mark.cinder
@pytest.mark.fixes("No images matching")
def test_a_volume_and_a_mapping_outlive_their_image(sandbox):
    def template(name):
        mappings = [{"image": image.name, "volume_size": 1, "delete_on_termination": True}]
        server = t.server({"flavor": FLAVOR}, {"allocate_network": "none"}, name=name, block_device_mapping_v2=mappings)
        return t.hot(server=server, volume=t.volume(name=name, image=image.name))

    glance = sandbox.connection.image
    image = glance.create_image(sandbox.unique("image"), data=b"disk", disk_format="raw", container_format="bare")
    stack = sandbox.create(template("old"))
    ids = stack.ids()
    glance.delete_image(image)
    assert stack.update().ids() == stack.update(template("new")).ids() == ids
    assert s.show_volume(sandbox, ids["volume"])["name"] == "new"
    s.mark_unhealthy(stack, "volume")
    assert "No images matching" in s.fail_update(stack)
    assert s.show_volume(sandbox, ids["volume"])["status"] == "available"


@pytest.mark.cinder
@pytest.mark.fixes("could not be found")
def test_a_volume_outlives_the_one_that_it_is_a_copy_of(sandbox):
    original = sandbox.create(t.hot(volume=t.volume()))
    source = original.ids()["volume"]
    stack = sandbox.create(t.hot(volume=t.volume(source_volid=source)))
    ids = stack.ids()
    original.delete()
    assert stack.update(t.hot(volume=t.volume(source_volid=source, size=2))).ids() == ids
