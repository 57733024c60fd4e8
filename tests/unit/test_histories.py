# SPDX-License-Identifier: Apache-2.0
"""The parts of the checker that need no cloud. The planted faults test it as a whole."""

import collections
import contextlib
import json
import re
from unittest import mock

import pytest

from heat_fixes.patching import discovery
from heat_fixes.probes import templates as t
from tests import commands
from tests.cloud.processes import CloudError
from tests.histories import (
    catches,
    checker,
    facts,
    health,
    history,
    obstacles,
    resource_types as rt,
    shrinker,
    stacks,
    steps,
)
from tests.histories.changes import Changes
from tests.histories.expansion import expand
from tests.histories.history import MEMBER, SURROUNDINGS, SWITCH, TOP, outside, own
from tests.histories.invariants import Violation
from tests.histories.player import FIRST_TRY, Outcome

KINDS_OF_STEPS = {"adopt", "back", "converge", "mark", "meddle", "purge", "quota", "rollback", "signal"}
NETWORK = outside("network:web4")


def files(member=None, switch=True, **resources):
    return {TOP: resources, MEMBER: member or {}, SURROUNDINGS: {"motd": "", "default": "", SWITCH: switch}}


def host(port="port", **properties):
    return {port: t.resource(rt.PORT, network=NETWORK, **properties), "server": stacks.holder(rt.SERVER, own(port))}


def group(count):
    return t.resource(rt.RESOURCE_GROUP, count=count, resource_def={"type": MEMBER, "properties": {}})


def texts(wanted, path, aspect):
    return sorted(item.text for item in facts.wanted_facts(wanted)[path, aspect])


def has_an_empty_group(files):
    return any(node["desired_capacity"] == 0 for _, node in history.references(files, "desired_capacity"))


def test_a_seed_gives_one_history_that_survives_json_and_whose_references_hold():
    for seed in range(1, 101):
        generated = steps.generate(seed)
        assert json.loads(json.dumps(generated)) == steps.generate(seed) and len(generated["steps"]) >= 4
        for _, each in history.files_of_each_step(generated):
            assert not history.references(history.request(each, lambda thing, by: thing), "own")
            assert facts.wanted_facts(expand(each)) or has_an_empty_group(each)


def test_the_first_forty_seeds_have_each_kind_of_step_and_of_resource():
    generated = [steps.generate(seed) for seed in range(1, 41)]
    all_steps = [step for each in generated for step in each["steps"]]
    assert {key for step in all_steps for key in step} >= KINDS_OF_STEPS
    assert {step["fault"]["kind"] for step in all_steps if "fault" in step} == {"503", "lost", "killed"}
    assert {node["type"] for _, node in history.references(generated, "type")} >= rt.KINDS.keys() - {rt.KEY_PAIR}
    assert all(history.references(generated, key) for key in ("external_id", "deletion_policy", "condition", "if"))


def test_going_back_undoes_the_last_edits():
    rename = {"edits": [["rename", [TOP, "port"], "other"]]}
    played = {"files": files(**host()), "steps": [rename, {"edits": []}, {"edits": [], "back": True}]}
    assert ["other" in each[TOP] for _, each in history.files_of_each_step(played)] == [True, True, False]


def test_the_facts_of_a_groups_members():
    wanted = expand(files(host(fixed_ips=[{"ip_address": "10.9.0.50"}]), group=group(2)))
    assert texts(wanted, "group/1/port", "device") == ["group/1/server"]
    assert texts(wanted, "group/1/port", "subnets") == ["subnet:web4"]
    assert texts(wanted, "group/0/server", facts.PINNED) == ["10.9.0.50"]


@pytest.mark.parametrize("switch, rules", [(True, 4), (False, 3)])
def test_a_condition_and_an_external_group(switch, rules):
    firewall = {**t.resource(rt.FIREWALL), "external_id": outside("firewall:web")}
    always = t.resource(rt.RULE, security_group=own("firewall"), **stacks.tcp(25))
    optional = {**t.resource(rt.RULE, security_group=own("firewall"), **stacks.tcp(80, 90)), "condition": "switched"}
    found = texts(
        expand(files(switch=switch, firewall=firewall, always=always, optional=optional)), "firewall:web", "rules"
    )
    assert len(found) == rules + 1 and ("ingress IPv4 tcp 80-90 from anywhere" in found) is switch


ALWAYS = {"replacement_policy": "REPLACE_ALWAYS"}


@pytest.mark.parametrize(
    "before, after, replaced",
    [
        (files(**host()), files(**host(name="new")), set()),
        (files(**host()), files(**host("other")), {"port", "other"}),
        (files(**host(**ALWAYS)), files(**host(**ALWAYS)), {"port"}),
        (files(host(**ALWAYS), group=group(1)), files(host(**ALWAYS), group=group(1)), set()),
        (files(host(**ALWAYS), group=group(1)), files(host(name="new", **ALWAYS), group=group(1)), {"group/0/port"}),
        (
            files(host(**ALWAYS), group=group(1)),
            files({"port": host(**ALWAYS)["port"], "renamed": host()["server"]}, group=group(1)),
            {"group/0/port", "group/0/server", "group/0/renamed"},
        ),
        (files(host(), group=group(2)), files(host(), group=group(1)), {"group/1", "group/1/port", "group/1/server"}),
    ],
)
def test_what_a_step_may_replace(before, after, replaced):
    assert Changes([expand(before), expand(after)]).replaced == replaced


def test_only_a_working_resource_without_consent_is_an_obstacle():
    pinned = {"fixed_ips": [{"ip_address": "10.9.0.50"}]}
    before, after = files(**host(**pinned)), files(**host("other", **pinned))

    def obstacle(**options):
        return obstacles.on_the_way(Changes([expand(before), expand(after)]), **options)

    assert [each.text for each in obstacle()] == ["other needs the address that port has"]
    assert obstacle(marked=["port"]) == obstacle(existing=set()) == []
    after[TOP]["other"]["metadata"] = stacks.CONSENT
    assert obstacle() == [] and obstacle(convergence=False)


@pytest.mark.parametrize(
    "path, reason, is_excused",
    [
        ("group/abcdefgh2345/server", "BadRequest: The requested availability zone is not available", True),
        ("group", "resources.server: The requested availability zone is not available", True),
        ("group/0/server", "TypeError: 'NoneType' object is not subscriptable", False),
        ("group/0/port", "BadRequest: The requested availability zone is not available", False),
    ],
)
def test_an_obstacle_excuses_only_its_own_resource_and_reason(path, reason, is_excused):
    member = host()
    member["server"]["properties"]["availability_zone"] = obstacles.NO_SUCH_ZONE
    (obstacle,) = obstacles.in_template(expand(files(member, group=group(1))))
    assert obstacle.excuses(path, reason) is is_excused


@pytest.mark.parametrize("above, own_mark, consents", [(True, None, True), (True, False, False), (False, True, True)])
def test_the_nearest_mark_counts(above, own_mark, consents):
    def marked(snippet, value):
        return snippet if value is None else {**snippet, "metadata": {"heat_fixes": {"delete_before_replace": value}}}

    member = {"port": marked(host()["port"], own_mark)}
    assert expand(files(member, group=marked(group(1), above)))["group/0/port"].consents is consents


def test_a_resource_that_a_failed_step_has_added_is_no_obstacle_to_itself():
    added = expand(files(**host(mac_address=stacks.MAC_ADDRESS)))
    assert obstacles.on_the_way(Changes([expand(files()), added, added])) == []


LOST = Violation(3, "group/abcdefgh2345/server", "is replaced or lost", step=1, types=frozenset([rt.INSTANCE]))


def outcomes(*violations, step=1, planned=""):
    return [Outcome(0, "", "", "", []), Outcome(step, "", "", planned, list(violations)), Outcome(9, "", "", "", [])]


def check(monkeypatch, violation, on_stock):
    """Return the verdict on made-up plays, and the number of stock Heat's that were started."""
    started, waiting = collections.Counter(), {False: [outcomes(violation)], True: list(on_stock)}

    def play(pair, history, on_stock=False):
        def generate():
            started[on_stock] += 1
            yield from waiting[on_stock].pop(0)

        return contextlib.closing(generate())

    monkeypatch.setattr(checker, "play", play)
    return checker.check(None, {"starts_on_stock": False}), started[True]


@pytest.mark.parametrize(
    "on_stock, is_waived, plays",
    [
        ([outcomes(LOST._replace(resource="group/hgfedcba5432/server"))], True, 1),
        ([outcomes(), outcomes(), outcomes(LOST)], True, 3),
        ([outcomes(), outcomes(), outcomes(), outcomes(LOST)], False, 3),
        ([outcomes(LOST._replace(resource="group/abcdefgh2345/port"))] * 3, False, 3),
        ([outcomes(LOST._replace(invariant=2))] * 3, False, 3),
        ([outcomes(LOST._replace(step=0), step=0)] * 3, False, 3),
        ([[]] * 3, False, 3),  # it refuses the stack
        ([[*outcomes(planned=FIRST_TRY)[:2], *outcomes(LOST)[1:]]], True, 1),
    ],
)
def test_a_listed_violation_is_waived_if_stock_heat_commits_it_at_that_step(monkeypatch, on_stock, is_waived, plays):
    verdict, started = check(monkeypatch, LOST, on_stock)
    assert (verdict.waived, verdict.violations) == (([LOST], []) if is_waived else ([], [LOST]))
    assert started == plays


def test_a_violation_that_is_not_listed_is_never_waived(monkeypatch):
    first_bug = LOST._replace(resource="group/0/port", types=frozenset([rt.PORT]))
    verdict, started = check(monkeypatch, first_bug, [outcomes(first_bug)])
    assert verdict.violations == [first_bug] and started == 0


@pytest.mark.parametrize("reply", [ConnectionError("refused"), {"services": [{"binary": "worker", "state": "down"}]}])
def test_no_result_counts_on_a_broken_cloud(reply):
    cloud = mock.Mock(extras=["cinder"])
    cloud.call.side_effect = [{}, {}, {}, {}, reply]
    with pytest.raises(CloudError, match="the test cloud is broken"), health.required(cloud):
        raise KeyError("whatever the history has made of that")


def test_shrinking_keeps_only_what_the_violation_needs():
    def shows(candidate):
        return "server" in candidate["files"][TOP] and any("converge" in step for step in candidate["steps"])

    noise = {"edits": [["drop", [TOP, "net"]]], "mark": "port"}
    large = {"files": files(net=t.resource(rt.NET), **host()), "steps": [noise, {**noise, "converge": True}, noise]}
    small = shrinker.shrink(large, LOST._replace(step=2), lambda candidates: list(map(shows, candidates)))
    assert small == {"files": files(**host()), "steps": [{"edits": [], "converge": True}]}


def test_the_docs_name_each_default_fix_that_no_history_reaches():
    table = (commands.REPOSITORY / "docs/testing.md").read_text().split("| Why no history reaches it |")[1]
    listed = set(re.findall(r"^\| \[(\w+)\]", table.split("\n\n")[0], re.MULTILINE))
    defaults = {name for name, fix in discovery.fixes().items() if fix.default}
    assert listed & discovery.fixes().keys() == defaults - catches.SWITCHED_OFF.keys()
