# SPDX-License-Identifier: Apache-2.0
"""Which members a resize leaves out of its traversal."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t

VALUE = t.resource("OS::Heat::Value", value=1)
SCALING = t.resource("OS::Heat::AutoScalingGroup", min_size=0, max_size=1, resource={"type": "OS::Heat::None"})


def visited(bench, member=VALUE, count=3, prepare=None, **request):
    """Resize a group of two, and return the members that Heat is given to update."""
    from heat.engine import stack as stacks

    from heat_fixes.fixes.groups import fast_resize

    top = bench.create(t.hot(parameters={"count": 2}, group=t.group("member.yaml")), t.files(member=t.hot(it=member)))
    if prepare:
        prepare(top)
    stored = bench.find(top, "group/0").stack
    source = {**stored.t.t, "resources": {str(n): stored.t.t["resources"]["0"] for n in range(count)}}
    new = type(stored.t)(source, files=stored.t.files, env=stored.env)
    new.store(bench.context)
    options = {"owner_id": top.id, "parent_resource": "group", "prev_raw_template_id": stored.t.id, **request}
    stack = stacks.Stack(bench.context, stored.name, new, stored.id, "UPDATE", convergence=True, **options)
    original = mock.Mock()
    fast_resize.leave_out_idle_members(original, stack, stack.db_active_resources_get(), stack.dependencies, {})
    return sorted(each.name for each in original.call_args[0][2])


def test_idle_members_are_left_out(bench):
    assert visited(bench) == ["2"]


@pytest.mark.parametrize(
    "case",
    [{"count": 2}, {"converge": True}, {"member": SCALING}],
)
def test_all_are_updated(bench, case):
    assert visited(bench, **case)[:2] == ["0", "1"]


def test_the_hooks_of_this_packages_port_are_passive(bench):
    assert visited(bench, t.neutron("Port", network="network")) == ["2"]


def test_a_member_with_something_failed_is_updated(bench):
    def fail(top):
        inner = bench.find(top, "group/1/it")
        inner.status = inner.FAILED
        inner.store()

    assert visited(bench, prepare=fail) == ["1", "2"]


@pytest.mark.parametrize("is_passive, members", [(True, ["2"]), (False, ["0", "1", "2"])])
@pytest.mark.parametrize("as_wrapper", [True, False])
def test_a_new_fixs_hook_counts_as_work_unless_it_is_passive(
    bench, registry, monkeypatch, as_wrapper, is_passive, members
):
    from heat_fixes import passive
    from heat_fixes.patching import wrappers

    def hook(*args):
        raise NotImplementedError

    hook.__module__ = "heat_fixes.fixes.new"
    if is_passive:
        passive(hook)
    if not as_wrapper:
        monkeypatch.setattr(registry.get_class("OS::Heat::Value"), "needs_replace", hook)
    remove = wrappers.install({"heat.engine.resource:Resource.needs_replace": hook} if as_wrapper else {})
    try:
        assert visited(bench) == members
    finally:
        remove()
