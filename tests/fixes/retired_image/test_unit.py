# SPDX-License-Identifier: Apache-2.0
"""When a server may do without its image."""

import pytest

from heat_fixes.probes import templates as t


def server(image="gone", script="one", **more):
    properties = {"image": image, "flavor": "flavor", "user_data": t.ref("script"), **more}
    return t.hot(script=t.resource("OS::Heat::None", text=script), server=t.resource("OS::Nova::Server", **properties))


@pytest.fixture
def stack(bench, monkeypatch):
    from heat.engine.clients import client_exception
    from heat.engine.clients.os import glance

    def not_found(_, text):
        raise client_exception.EntityMatchNotFound(entity="images", args=text)

    stack = bench.create(server("gone"))
    monkeypatch.setattr(glance.GlanceClientPlugin, "find_image_by_name_or_id", not_found)
    return stack


@pytest.mark.parametrize(
    "changes, is_refused",
    [
        ({}, False),
        ({"name": "renamed"}, False),
        ({"user_data": "new", "user_data_update_policy": "IGNORE"}, False),
        ({"image": "typo"}, True),
        ({"user_data": "new"}, True),
        ({"availability_zone": "other"}, True),
        ({"script": "two"}, True),
    ],
)
def test_only_an_unchanged_image_of_a_server_that_stays_passes_validation(bench, stack, changes, is_refused):
    from heat.common import exception

    copy = type(stack)(bench.context, stack.name, bench.template(server(**changes)))
    copy.parameters.set_stack_id(stack.identifier())
    try:
        copy["server"].validate()
    except exception.StackValidationFailed as refusal:
        assert is_refused and "No images matching" in str(refusal)
    else:
        assert not is_refused


def test_the_server_is_unchanged_and_is_not_prepared_for_a_replacement(bench, stack):
    from heat.common import exception

    resource = bench.in_update(stack["server"])
    assert not bench.needs_update(resource)
    with pytest.raises(exception.Error, match="its image cannot be found"):
        resource.prepare_for_replace()
