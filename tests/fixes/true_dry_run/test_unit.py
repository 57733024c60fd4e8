# SPDX-License-Identifier: Apache-2.0
"""What a dry run lists, and that it writes nothing."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t

VALUE = "OS::Heat::Value"


def dry_run(bench, stack, source, files=None, nested=True):
    """Return {resource: action} from the engine's own method, for all that is not unchanged."""
    from heat.engine import stack as stacks

    engine = bench.engine
    updated = stacks.Stack(bench.context, stack.name, bench.template(source, files), convergence=True)
    updated.parameters.set_stack_id(stack.identifier())
    with mock.patch.object(engine, "_prepare_stack_updates") as prepare:
        prepare.side_effect = lambda _, current, *args, **kwargs: (None, current, updated)
        arguments = stack.identifier(), source, {}, files, {"show_nested": nested}
        listing = engine.preview_update_stack(bench.context, *arguments)
    del listing["unchanged"]
    return {row["resource_name"]: action for action, rows in listing.items() for row in rows}


def network(**net_properties):
    return t.hot(port=t.neutron("Port", network=t.ref("net")), **t.private_network(**net_properties))


@pytest.mark.parametrize(
    "change, listed",
    [
        ({}, {}),
        ({"name": "new"}, {"net": "updated"}),
        ({"tenant_id": "other"}, dict.fromkeys(["net", "subnet", "port"], "replaced")),
    ],
)
def test_a_change_reaches_only_what_it_affects(bench, change, listed):
    assert dry_run(bench, bench.create(network()), network(**change)) == listed


def test_a_group_that_grows(bench):
    def source(count):
        return t.hot(parameters={"count": count}, group=t.group("member.yaml"))

    files = t.files(member=t.hot(value=t.resource(VALUE, value=1)))
    stack = bench.create(source(1), files)
    expected = {"group": "updated", "0": "updated", "1": "added", "value": "added"}
    assert dry_run(bench, stack, source(2), files) == expected


def visits(bench, stack, source, files):
    """Return what a dry run without --show-nested lists, and how many stacks it looks at."""
    from heat_fixes.fixes.engine.true_dry_run.forecast import Forecast

    with mock.patch.object(Forecast, "run", autospec=True, side_effect=Forecast.run) as run:
        return dry_run(bench, stack, source, files, nested=False), run.call_count


def member(text):
    source = t.hot(value=t.resource(VALUE, value=text))
    source["outputs"] = {"text": {"value": text}, "OS::stack_id": {"value": text}}
    return t.files(member=source)


@pytest.mark.parametrize(
    "read, stacks",
    [
        ("nothing", 1),
        (t.ref("group"), 1),
        ({"get_attr": ["other", "value"]}, 1),
        (t.ref("single"), 2),
        ({"get_attr": ["single", "text"]}, 2),
        ({"get_attr": ["group", "text"]}, 4),
        ({"get_attr": [{"list_join": ["", ["gro", "up"]]}, "text"]}, 5),
    ],
)
@pytest.mark.parametrize("text", ["old", "new"])
def test_a_plain_dry_run_visits_only_the_stacks_that_its_answer_depends_on(bench, read, stacks, text):
    source = t.hot(
        parameters={"count": 2},
        group=t.group("member.yaml"),
        single=t.resource("member.yaml"),
        other=t.resource(VALUE, value=1),
        reader=t.resource(VALUE, value=read),
    )
    source["outputs"] = {"texts": {"value": {"get_attr": ["group", "text"]}}}
    stack = bench.create(source, member("old"))
    whole = dry_run(bench, stack, source, member(text))
    expected = {name: action for name, action in whole.items() if name in source["resources"]}
    assert visits(bench, stack, source, member(text)) == (expected, stacks)
    assert ("reader" in expected) == (text == "new" and stacks > 1)


def test_a_value_that_would_take_a_credential_is_unknown(bench):
    from heat.engine.resources import stack_user

    policy = t.resource(
        "OS::Heat::ScalingPolicy", auto_scaling_group_id="g", adjustment_type="exact_capacity", scaling_adjustment=1
    )
    stack = bench.create(t.hot(policy=policy, user=t.resource(VALUE, value="old")))
    new = t.hot(policy=policy, user=t.resource(VALUE, value={"get_attr": ["policy", "alarm_url"]}))
    with mock.patch.object(stack_user.StackUser, "keystone") as keystone:
        assert dry_run(bench, stack, new) == {"user": "updated"}
    assert not keystone.called and stack["policy"].data() == {}


@pytest.mark.parametrize("method", ["_get_swift_signal_url", "_get_zaqar_signal_queue_id", "_create_user"])
def test_nothing_is_made_for_an_attribute(bench, method):
    from heat_fixes.fixes.engine.true_dry_run import read_only

    handle = bench.create(t.hot(handle=t.resource("OS::Heat::WaitConditionHandle")))["handle"]
    read_only.begin(bench.context, mock.Mock())
    with pytest.raises(read_only.WouldWrite):
        getattr(handle, method)()
    with pytest.raises(read_only.WouldWrite):
        handle.client_plugin("nova").get_console_urls(mock.Mock())
    handle.data_set("key", "value")
    handle._data = None
    assert handle.data() == {}
