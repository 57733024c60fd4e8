# SPDX-License-Identifier: Apache-2.0
"""retired_image."""

import pytest

from heat_fixes.probes import Sandbox
from heat_fixes.probes import templates as t
from heat_fixes.probes.sandbox import CloudRefused, call
from tests.functional import support as s

pytestmark = pytest.mark.fixes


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


def test_a_group_shrinks_and_cannot_grow(sandbox, networks, image):
    name, delete = image
    stack = s.create_group(sandbox, 2, {"server": s.server(image=name, networks=[{"network": networks["network"]}])})
    servers = stack.ids(s.SERVER)
    delete()
    assert stack.update(parameters={"count": 1}).ids(s.SERVER) == {"group/0/server": servers["group/0/server"]}
    assert "No images matching" in s.fail_update(stack, parameters={"count": 2})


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
    assert s.nova(sandbox, "GET", "/servers/" + ids["server"])["server"]["metadata"] == {"a": "b"}
    with pytest.raises(CloudRefused, match="No images matching"):
        stack.start_update(template(image=name + "-typo"))
    assert "its image cannot be found" in s.fail_update(stack, template(user_data="new"))
    s.assert_wired(stack, "")
