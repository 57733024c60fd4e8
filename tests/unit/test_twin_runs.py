# SPDX-License-Identifier: Apache-2.0
"""The twin runs' own judgement: they must be able to fail."""

import dataclasses
import json

import pytest

from tests.twins import comparison, history, steps
from tests.twins.judge import PLAYS, Judge
from tests.twins.player import Outcome
from tests.twins.wiring import Thing

HISTORY = {"translated": False, "starts_on_stock": False, "files": {"top": {}}, "steps": [{"edits": []}]}
MEDDLED = {**HISTORY, "steps": [{"edits": [], "meddle": ["delete", "port"]}]}
RENAMING = {**HISTORY, "translated": True, "steps": [{"edits": [["set", ["top", "net", "name"], "new"]]}]}


def outcome(status="UPDATE_COMPLETE", port="a", faults=(), reason="", **facts):
    things = {"port": Thing(port, "port", {"device": "server", "subnets": ["subnet"], **facts})}
    return Outcome(status, reason, True, things, {"port": port}, list(faults))


def kinds(on_stock, on_package):
    traces = [[outcome("CREATE_COMPLETE"), last] for last in (on_stock, on_package)]
    return [each.kind for each in comparison.differences(HISTORY, *traces)]


def test_what_counts_as_a_difference():
    assert kinds(outcome(), outcome()) == []
    assert kinds(outcome(), outcome("UPDATE_FAILED")) == ["failure"]
    assert kinds(outcome(), outcome(device=None)) == kinds(outcome(), outcome(subnets=[])) == ["wiring"]
    assert kinds(outcome(), outcome(port="replaced")) == ["wiring"]
    assert kinds(outcome("UPDATE_FAILED"), outcome(faults=["logged an error"])) == ["fault"]


def test_the_package_may_do_better():
    assert kinds(outcome("UPDATE_FAILED", device=None), outcome()) == []
    assert kinds(outcome(port="replaced"), outcome()) == []


@pytest.mark.parametrize("status, expected", [("ROLLBACK_COMPLETE", []), ("UPDATE_COMPLETE", ["wiring"])])
def test_a_new_name_that_was_rolled_back_rolls_the_group_in_the_next_step(status, expected):
    files = {"top": {"group": {"min_in_service": 1}}}
    rolling = {**RENAMING, "files": files, "steps": [*RENAMING["steps"], {"edits": []}]}
    before = [outcome("CREATE_COMPLETE"), outcome(status)]
    found = comparison.differences(rolling, [*before, outcome()], [*before, outcome(port="replaced")])
    assert [each.kind for each in found] == expected


@pytest.mark.parametrize("first, expected", [(RENAMING["steps"][0], []), ({"edits": []}, ["wiring"])])
def test_the_user_of_a_group_that_only_a_new_name_rolled_may_follow_a_step_late(first, expected):
    def user(physical_id):
        return Outcome("UPDATE_COMPLETE", "", True, {}, {"user": physical_id}, [])

    files = {"top": {"group": {"min_in_service": 1}, "user": {"salt": {"get_attr": ["group", "label"]}}}}
    rolling = {**RENAMING, "files": files, "steps": [first, {"edits": []}]}
    found = comparison.differences(rolling, [user("a")] * 3, [user("a"), user("a"), user("b")])
    assert [each.kind for each in found] == expected


@pytest.mark.parametrize(
    "was_deleted, ours, expected",
    [
        (True, ("UPDATE_COMPLETE", ""), []),
        (True, ("UPDATE_FAILED", "resources.failure: failed"), []),
        (True, ("UPDATE_FAILED", "NotFound"), ["wiring"]),
        (False, ("UPDATE_COMPLETE", ""), ["wiring"]),
    ],
)
def test_a_deleted_floating_ip_is_not_made_anew_beside_a_kept_port(was_deleted, ours, expected):
    def member(status="UPDATE_COMPLETE", reason="", exists=True):
        things = {"group/0/ip": Thing("a", "floatingip", {})} if exists else {}
        return Outcome(status, reason, True, things, {"group/0/ip": "a"}, [])

    on_stock = [member(), member("UPDATE_FAILED", "NotFound", exists=not was_deleted), member()]
    on_package = [member(), member(*ours, exists=not was_deleted), member(exists=False)]
    found = comparison.differences({**HISTORY, "steps": [{"edits": []}] * 2}, on_stock, on_package)
    assert [each.kind for each in found] == expected


def test_what_stock_heat_keeps_only_by_failing_sooner_does_not_count():
    ours = outcome("ROLLBACK_COMPLETE", port="replaced", reason="resources.failure: failed")
    assert kinds(outcome("ROLLBACK_COMPLETE", reason="resources.port: Bad port request"), ours) == []
    assert kinds(outcome("ROLLBACK_COMPLETE", reason=ours.reason), ours) == ["wiring"]


def test_a_broken_member_stays_broken_where_only_the_port_bug_replaces_it():
    def member(outcome, server, status):
        things = {"group/0/server": Thing(server, "server", {"status": status})}
        return Outcome(outcome, "", True, things, {"group/0/server": server}, [])

    def differs(before, after):
        on_stock = [member("UPDATE_FAILED", "a", before), member("UPDATE_COMPLETE", "b", "ACTIVE")]
        on_package = [member("UPDATE_FAILED", "a", before), member("UPDATE_COMPLETE", "a", after)]
        return bool(list(comparison.differences(HISTORY, on_stock, on_package)))

    assert not differs("ERROR", "ERROR")
    assert differs("ACTIVE", "ERROR")


def test_a_rollback_may_leave_a_member_as_it_was_where_stock_heat_keeps_a_spare():
    def member(status, port, firewall):
        things = {"group/0": Thing(port, "port", {"firewall": firewall})}
        return Outcome(status, "", True, things, {"group/0": port}, [])

    def differs(status, on_stock, on_package):
        before = member("CREATE_COMPLETE", "a", "old")
        twins = [[before, member(status, *each)] for each in (on_stock, on_package)]
        return bool(list(comparison.differences(HISTORY, *twins)))

    assert not differs("ROLLBACK_COMPLETE", ("spare", "new"), ("a", "old"))
    assert differs("UPDATE_COMPLETE", ("spare", "new"), ("a", "old"))
    assert differs("ROLLBACK_COMPLETE", ("a", "new"), ("a", "old"))
    assert differs("ROLLBACK_COMPLETE", ("spare", "old"), ("a", "new"))


@pytest.mark.parametrize("label", ["port of None", "port(replaced)", "group(replaced)/0"])
def test_stock_heat_may_leave_a_spare_port_only_after_a_rollback(label):
    history = {**HISTORY, "steps": [{"edits": [], "rollback": True}]}
    tidy = [outcome("CREATE_COMPLETE"), outcome("ROLLBACK_COMPLETE")]
    untidy = [outcome("CREATE_COMPLETE"), outcome("ROLLBACK_COMPLETE")]
    untidy[1].things[label] = Thing("b", "port", {})
    assert not list(comparison.differences(history, untidy, tidy))
    assert list(comparison.differences(HISTORY, untidy, tidy))


def test_only_a_server_that_the_package_alone_has_replaced_after_a_failure_may_run_where_stock_heats_is_stopped():
    def twin(first, server, status):
        things = {"server": Thing(server, "server", {"status": status})}
        before = Outcome(first, "", True, {}, {"server": "old"}, [])
        return [before, Outcome("UPDATE_COMPLETE", "", True, things, {"server": server}, [])]

    def differs(before, on_stock, on_package):
        found = comparison.differences(HISTORY, twin(before, *on_stock), twin("CREATE_COMPLETE", *on_package))
        return any("status" in each.text for each in found)

    assert not differs("CREATE_FAILED", ("old", "SHUTOFF"), ("new", "ACTIVE"))
    assert differs("CREATE_FAILED", ("old", "SHUTOFF"), ("old", "ACTIVE"))
    assert differs("CREATE_FAILED", ("new", "SHUTOFF"), ("new", "ACTIVE"))
    assert differs("CREATE_FAILED", ("old", "ACTIVE"), ("new", "SHUTOFF"))
    assert differs("CREATE_COMPLETE", ("old", "SHUTOFF"), ("new", "ACTIVE"))


def test_only_a_new_name_may_bring_back_what_somebody_deleted():
    renaming = {**RENAMING, "steps": [{**RENAMING["steps"][0], "meddle": ["delete", "port"]}]}
    on_stock = [outcome(), Outcome("UPDATE_COMPLETE", "", False, {}, {"port": "a"}, [])]
    on_package = [outcome(), outcome(port="b")]
    assert not list(comparison.differences(renaming, on_stock, on_package))
    assert list(comparison.differences(MEDDLED, on_stock, on_package))


def test_the_package_may_make_anew_what_stock_heat_itself_destroys():
    assert kinds(Outcome("UPDATE_COMPLETE", "", False, {}, {"port": "a"}, []), outcome(port="b")) == []


def test_a_member_that_only_a_new_name_replaces_loses_the_name_that_somebody_gave_it():
    def member(port, name):
        return Outcome(
            "UPDATE_COMPLETE", "", True, {"group/0": Thing(port, "port", {"name": name})}, {"group/0": port}, []
        )

    def differs(port):
        on_stock, on_package = [member("a", "web"), member("a", "meddled")], [member("a", "web"), member(port, "web")]
        return bool(list(comparison.differences(chain, on_stock, on_package)))

    chain = {**RENAMING, "files": {"top": {"group": {"type": "OS::Heat::ResourceChain"}}}}
    assert not differs("b")
    assert differs("a")


def test_whatever_only_the_package_leaves_behind_is_a_difference():
    gone = Outcome("DELETE_COMPLETE", "", False, {}, {}, [])
    assert kinds(gone, outcome("DELETE_COMPLETE")) == ["wiring"]
    assert kinds(outcome("DELETE_COMPLETE", port=None), gone) == []


class Scripted(Judge):
    """Its twins fare as `outcomes` says, by the step at which stock Heat takes over, or by the Heat on an old Nova."""

    def __init__(self, outcomes):
        super().__init__("stock", "package", stock_on_old_nova="old Nova")
        self.outcomes, self.played = outcomes, {}

    def play(self, history, stock_from=None, stock=None):
        self.played[stock_from] = history
        return self.outcomes[stock if stock == "old Nova" else stock_from]


def test_a_twin_that_the_package_has_not_touched_yet_cannot_differ_through_it():
    judge = Scripted({0: [outcome(), outcome()], None: [outcome(), outcome(device=None)]})
    untouched = {**HISTORY, "starts_on_stock": True}
    handed_over = {**untouched, "steps": [{"edits": [], "hand_over": True}]}
    assert not judge.verdict(untouched)[2]
    assert judge.verdict(handed_over)[2]


@pytest.mark.parametrize("races, differs", [(PLAYS - 1, False), (PLAYS, True)])
def test_a_rollback_that_meets_a_deletion_is_played_again_but_not_for_ever(races, differs):
    raced = dataclasses.replace(outcome("ROLLBACK_FAILED"), met_a_deletion=True)
    rollbacks = iter([raced] * races + [outcome("ROLLBACK_COMPLETE")])

    def play(history, stock_from=None, stock=None):
        return [outcome("CREATE_COMPLETE"), next(rollbacks) if stock_from is None else outcome("ROLLBACK_COMPLETE")]

    judge = Judge("stock", "package")
    judge.play = play
    assert bool(judge.verdict(HISTORY)[2]) == differs


def test_a_ring_that_only_get_resource_closes_is_replayed_with_the_name():
    def differs(delete_with_the_name):
        refused = outcome("REFUSED", reason="Circular Dependency Found: port, subnet")
        twins = {0: [refused, outcome("DELETE_COMPLETE")], None: [outcome(), outcome("DELETE_FAILED")]}
        twins[1] = [outcome(), outcome(delete_with_the_name)]
        judge = Scripted({stock_from: [outcome("CREATE_COMPLETE"), *rest] for stock_from, rest in twins.items()})
        real = judge.verdict({**HISTORY, "translated": True})[2]
        assert not judge.played[1]["translated"]
        return bool(real)

    assert not differs("DELETE_FAILED")
    assert differs("DELETE_COMPLETE")


def test_a_new_name_that_meets_a_deleted_resource_is_replayed_with_the_name():
    def differs(with_the_name, **meddling):
        updates = {0: "UPDATE_COMPLETE", None: "UPDATE_FAILED", 1: with_the_name}
        judge = Scripted({start: [outcome("CREATE_COMPLETE"), outcome(each)] for start, each in updates.items()})
        real = judge.verdict({**RENAMING, "steps": [{**RENAMING["steps"][0], **meddling}]})[2]
        assert not meddling or not judge.played[1]["translated"]
        return bool(real)

    assert not differs("UPDATE_FAILED", meddle=["delete", "port"])
    assert differs("UPDATE_COMPLETE", meddle=["delete", "port"])
    assert differs("UPDATE_FAILED")


def test_the_delete_of_a_stack_that_stock_heat_cannot_boot_is_replayed_on_an_old_nova():
    def differs(reason, delete_on_old_nova):
        on_stock = [outcome("CREATE_FAILED", reason=reason), outcome("UPDATE_FAILED"), outcome("DELETE_COMPLETE")]
        built = [outcome("CREATE_COMPLETE"), outcome()]
        twins = {0: on_stock, None: [*built, outcome("DELETE_FAILED")]}
        twins["old Nova"] = [*built, outcome(delete_on_old_nova)]
        return bool(Scripted(twins).verdict(HISTORY)[2])

    assert not differs("nics are required after microversion 2.36", "DELETE_FAILED")
    assert differs("nics are required after microversion 2.36", "DELETE_COMPLETE")
    assert differs("Quota exceeded", "DELETE_FAILED")


@pytest.mark.parametrize("meddling", [["rename", "net"], ["delete", "image:web"]])
def test_only_the_replay_of_a_delete_leaves_out_what_makes_a_name_unknown(meddling):
    def replayed_step(update_on_stock, on_package):
        on_stock = [outcome("CREATE_FAILED"), outcome(update_on_stock), outcome("DELETE_COMPLETE")]
        judge = Scripted({0: on_stock, 1: on_stock, None: [outcome(each) for each in ("CREATE_COMPLETE", *on_package)]})
        judge.verdict({**HISTORY, "steps": [step]})
        return judge.played[0]["steps"][0]

    order = ["set", ["top", "net", "depends_on"], ["group"]]
    step = {"edits": [["set", ["top", "net", "properties", "name"], "new"], order], "meddle": meddling}
    assert replayed_step("UPDATE_COMPLETE", ["UPDATE_FAILED", "DELETE_COMPLETE"]) == step
    assert replayed_step("REFUSED", ["UPDATE_COMPLETE", "DELETE_FAILED"]) == {"edits": [order]}


def test_some_replays_of_a_delete_leave_out_the_steps_that_the_package_failed_last():
    def play(history, stock_from=None, stock=None):
        played.append(history["steps"])
        ends = ["UPDATE_FAILED", "DELETE_FAILED" if stock_from is None else "DELETE_COMPLETE"]
        return [outcome(each) for each in ("CREATE_COMPLETE", "UPDATE_COMPLETE", *ends)]

    played, step = [], {"edits": [["drop", ["top", "port"]]]}
    judge = Judge("stock", "package", controls=2)
    judge.play = play
    assert judge.verdict({**HISTORY, "steps": [step, step]})[2]
    assert played[2:] == [[step, step], [step, {"edits": []}]]


def test_a_delete_is_excused_if_stock_heat_fails_it_once_it_gets_past_a_step_that_only_the_package_completes():
    def differs(delete_past_the_obstacle):
        def play(history, stock_from=None, stock=None):
            if stock_from is None:
                ends = ["UPDATE_COMPLETE", "UPDATE_COMPLETE", "DELETE_FAILED"]
            elif history["steps"] == [{"edits": []}, reordering]:
                ends = ["UPDATE_COMPLETE", "UPDATE_COMPLETE", delete_past_the_obstacle]
            else:
                ends = ["UPDATE_FAILED", "UPDATE_FAILED", "DELETE_COMPLETE"]
            return [outcome(each) for each in ("CREATE_COMPLETE", *ends)]

        judge = Judge("stock", "package")
        judge.play = play
        return bool(judge.verdict({**HISTORY, "steps": [obstacle, reordering]})[2])

    obstacle = {"edits": [["set", ["top", "subnet", "properties", "cidr"], "10.2.0.0/24"]]}
    reordering = {"edits": [["set", ["top", "interface", "depends_on"], ["group"]]]}
    assert not differs("DELETE_FAILED")
    assert differs("DELETE_COMPLETE")


def test_a_replay_that_is_refused_does_not_excuse_an_update_that_fails():
    def differs(replayed_update):
        twins = {0: ["CREATE_FAILED", "UPDATE_COMPLETE"], None: ["CREATE_COMPLETE", "UPDATE_FAILED"]}
        twins[1] = ["CREATE_COMPLETE", replayed_update]
        judge = Scripted({stock_from: [outcome(each) for each in statuses] for stock_from, statuses in twins.items()})
        return bool(judge.verdict(HISTORY)[2])

    assert not differs("UPDATE_FAILED")
    assert differs("REFUSED")


def test_a_seed_gives_one_history_of_four_to_eight_steps_that_survives_json():
    for seed in range(200):
        generated = steps.generate(seed)
        assert json.loads(json.dumps(generated)) == steps.generate(seed) and 4 <= len(generated["steps"]) <= 8
        files = generated["files"]
        for step in generated["steps"]:
            files = history.edited(files, step["edits"])
            assert not history.references(history.request(files, lambda thing, by: thing), "own")


def test_shrinking_keeps_only_what_the_failure_needs():
    class FailsAfterConvergingAPort(Judge):
        def twins(self, candidate):
            is_hit = "port" in candidate["files"]["top"] and any("converge" in step for step in candidate["steps"])
            return [outcome()], [outcome("UPDATE_FAILED" if is_hit else "UPDATE_COMPLETE")]

    noise = {"edits": [["drop", ["top", "net"]]], "mark": "port"}
    large = {"files": {"top": {"net": {}, "port": {}}}, "steps": [noise, {**noise, "converge": True}, noise]}
    failure = comparison.Difference(3, "failure", "UPDATE_FAILED: a reason", False)
    small = FailsAfterConvergingAPort(None, None).shrink(large, failure)
    assert small == {"files": {"top": {"port": {}}}, "steps": [{"edits": [], "converge": True}]}


@pytest.mark.parametrize("spares, rolled, differs", [(1, "FAILED", False), (1, "COMPLETE", True), (0, "FAILED", True)])
def test_a_group_that_only_a_new_name_fails_to_roll_is_rolled_on_stock_heat_too(spares, rolled, differs):
    def play(history, stock_from=None, stock=None):
        is_relabelled = ["set", ["top", "group", "label"], "new"] in history["steps"][0]["edits"]
        on_stock = rolled if is_relabelled else "COMPLETE"
        return [outcome("CREATE_COMPLETE"), outcome("UPDATE_" + (on_stock if stock_from == 0 else "FAILED"))]

    judge = Judge("stock", "package")
    judge.play = play
    files = {"top": {"group": {"min_in_service": spares, "label": "a"}}}
    assert bool(judge.verdict({**RENAMING, "files": files})[2]) == differs


@pytest.mark.parametrize(
    "kind, mark, with_the_name, differs",
    [
        ("ResourceChain", "net", "FAILED", False),
        ("ResourceChain", "net", "COMPLETE", True),
        ("ResourceChain", "other", "FAILED", True),
        ("ResourceGroup", "net", "FAILED", True),
    ],
)
def test_stock_heat_gets_the_name_where_only_get_resource_replaces_a_chain(kind, mark, with_the_name, differs):
    def play(history, stock_from=None, stock=None):
        on_stock = "COMPLETE" if history["translated"] else with_the_name
        return [outcome("CREATE_COMPLETE"), outcome("UPDATE_" + ("FAILED" if stock_from is None else on_stock))]

    judge = Judge("stock", "package")
    judge.play = play
    files = {"top": {"group": {"type": f"OS::Heat::{kind}", "network": history.own("net", by="name")}}}
    marking = {**RENAMING, "files": files, "steps": [{"edits": [], "mark": mark}]}
    assert bool(judge.verdict(marking)[2]) == differs


@pytest.mark.parametrize("unpinned, differs", [("FAILED", False), ("COMPLETE", True)])
def test_stock_heat_gets_to_a_failed_delete_without_the_pinned_mac_address_that_stopped_it(unpinned, differs):
    def play(history, stock_from=None, stock=None):
        if stock_from is None:
            return [outcome("CREATE_COMPLETE"), outcome(), outcome("DELETE_FAILED")]
        if "mac_address" in history["files"]["top"]["port"]:
            stopped = outcome("UPDATE_FAILED", reason="MacAddressInUseClient")
            return [outcome("CREATE_COMPLETE"), stopped, outcome("DELETE_COMPLETE")]
        return [outcome("CREATE_COMPLETE"), outcome(), outcome("DELETE_" + unpinned)]

    judge = Judge("stock", "package")
    judge.play = play
    pinned = {**HISTORY, "files": {"top": {"port": {"mac_address": "fa:16:3e:00:00:50"}}}}
    assert bool(judge.verdict(pinned)[2]) == differs


@pytest.mark.parametrize("by_itself, differs", [("FAILED", False), ("COMPLETE", True)])
def test_stock_heat_gets_to_a_failed_delete_with_only_the_changes_of_depends_on(by_itself, differs):
    turn = ["set", ["top", "interface", "depends_on"], ["group"]]
    relabel = ["set", ["top", "group", "properties", "label"], "b"]

    def play(history, stock_from=None, stock=None):
        end = by_itself if history["steps"] == [{"edits": [turn]}] else "COMPLETE"
        return [outcome("CREATE_COMPLETE"), outcome(), outcome("DELETE_" + ("FAILED" if stock_from is None else end))]

    def twins(history):
        return [outcome("CREATE_COMPLETE"), outcome("UPDATE_FAILED"), outcome("DELETE_COMPLETE")], play(history)

    judge = Judge("stock", "package")
    judge.play, judge.twins = play, twins
    assert bool(judge.verdict({**HISTORY, "steps": [{"edits": [turn, relabel], "mark": "0"}]})[2]) == differs
