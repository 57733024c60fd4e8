# SPDX-License-Identifier: Apache-2.0
"""Find the first step after which the package's twin is worse off than stock Heat's."""

import collections

from tests.twins.history import TOP, references

# `kind` is "fault", "failure" or "wiring". The create is step 0, and the delete comes after the last.
# `has_parted` is whether the twins already differed before that step.
Difference = collections.namedtuple("Difference", "step kind text has_parted")
PLANNED_FAILURE = "resources.failure"


def differences(history, on_stock, on_package):
    """Yield each difference, apart from the exceptions in docs/design.md."""
    for number, ours in enumerate(on_package):
        yield from (Difference(number, "fault", fault, False) for fault in ours.faults)
    steps = [{}, *_as_applied(history["steps"], on_package[1:]), {}]
    parted = set()  # what already differs, for a reason that was allowed, cannot be held against a later step
    for number, (stock, ours) in enumerate(zip(on_stock, on_package)):
        unequal = _unequal(stock, ours)
        earlier = list(zip(on_stock[:number], on_package))
        has_parted = bool(parted) or (number > 0 and not all(each.completed for each in earlier[-1]))
        if stock.completed and not ours.completed:
            yield Difference(number, "failure", f"{ours.status}: {ours.reason}", has_parted)
        elif stock.completed:
            allowed = _allowed(history, steps[number], has_parted, earlier, stock, ours) if earlier else set()
            if number and rolls_only_by_name(history, steps[number - 1]):
                allowed |= _users_of_the_group(history)
            texts = _unexplained(steps[number], unequal, parted, has_parted, ours, allowed)
            went_alike = not has_parted and not _stock_failed_sooner(stock, ours)
            if number and went_alike and not rolls_only_by_name(history, steps[number]):
                texts += _lost(earlier[-1], stock, ours, allowed)
            yield from (Difference(number, "wiring", text, has_parted) for text in texts)
        parted = {label for label, _ in unequal}


def _as_applied(steps, outcomes):
    """Yield each step with all that it changes. A rollback leaves its step's edits to the next one."""
    undone = []
    for step, outcome in zip(steps, outcomes):
        edits = [*undone, *step["edits"]]
        yield {**step, "edits": edits}
        undone = edits if outcome.status == "ROLLBACK_COMPLETE" else []


def _allowed(history, step, has_parted, earlier, stock, ours):
    """Return each (label, fact) that may differ because of how the steps so far changed the twins."""
    previous = earlier[-1]
    allowed = _destroyed_on_stock(step, previous, stock, ours)
    if has_parted:
        allowed |= _spared(previous, stock, ours)
        allowed |= _started_anew(earlier, stock, ours)
        allowed |= _missed_with_the_port(previous, stock, ours)
    if renames(history, step):
        allowed |= _made_anew(previous, stock, ours)
    if rolls_only_by_name(history, step):
        allowed |= _freed_of_meddling(previous, stock, ours)
    if ours.status == "ROLLBACK_COMPLETE":
        allowed |= _kept_through_a_rollback(previous, stock, ours)
    return allowed


def rolls_only_by_name(history, step):
    """A new name changes a group's definition, unlike stock Heat's get_resource.

    As for any such change, spare members then oust old ones, and a ResourceChain is replaced.
    """
    has_spares = any(node["min_in_service"] for _, node in references(history["files"], "min_in_service"))
    return (has_spares or _has_chain(history)) and renames(history, step)


def replaces_chain_only_by_id(history, step):
    """A marked resource gets a new ID and keeps its name. So only get_resource changes a ResourceChain's definition."""
    uses = references(history["files"][TOP].get("group"), "own")
    named = {node["own"] for _, node in uses if node["by"] == "name"}
    return history["translated"] and _has_chain(history) and step.get("mark") in named


def _has_chain(history):
    return any(node["type"] == "OS::Heat::ResourceChain" for _, node in references(history["files"], "type"))


def _users_of_the_group(history):
    """Name what uses the group's outputs. The legacy engine passes those on a step after the group has rolled."""
    uses = references(history["files"][TOP], "get_attr")
    return {(trail[0], "exists") for trail, node in uses if node["get_attr"][0] == "group"}


def renames(history, step):
    """Return whether a step changes a name that stock Heat's twin gets as get_resource."""
    paths = [path for _, path, *_ in step.get("edits", ())]
    return history["translated"] and any(path[0] == TOP and path[-1] in ("name", "by") for path in paths)


def _made_anew(previous, stock, ours):
    """Name what somebody deleted, and stock Heat's twin has not noticed, since its definition is unchanged there."""
    before_on_stock, _ = previous
    missing = {path for path, each in stock.ids.items() if each == before_on_stock.ids.get(path)} - set(stock.things)
    return {(label, "exists") for label in missing if label in ours.things}


def _freed_of_meddling(previous, stock, ours):
    """Name the members' things that somebody renamed on stock Heat, and that the package's twin has made anew."""
    _, before = previous
    renamed = {label for label, thing in stock.things.items() if thing.facts.get("name") == "meddled"}
    replaced = {label for label in renamed if ours.ids.get(label) != before.ids.get(label)}
    return {(label, "name") for label in replaced if label.startswith("group/")}


def _destroyed_on_stock(step, previous, stock, ours):
    """Name what stock Heat still lists, but has just deleted: a subnet goes with the old network that it names."""
    if "delete" in step.get("meddle", ()):
        return set()
    before_on_stock, _ = previous
    return {(label, fact) for label, fact in _made_anew(previous, stock, ours) if label in before_on_stock.things}


def _stock_failed_sooner(stock, ours):
    """Only the package got to the planned failure. A rollback does not undo what a nested stack has replaced."""
    only_ours = PLANNED_FAILURE in ours.reason and PLANNED_FAILURE not in stock.reason
    return stock.status == "ROLLBACK_COMPLETE" and only_ours


def _replaced_only_on_stock(previous, stock, ours):
    """Name the members' things that stock Heat has replaced, and that are just as before with the package."""
    before_on_stock, before = previous
    untouched = {label for label, thing in ours.things.items() if thing == before.things.get(label)}
    replaced = {label for label in untouched if stock.ids.get(label) != before_on_stock.ids.get(label)}
    return {label for label in replaced if label.startswith("group/")}


def _spared(previous, stock, ours):
    """A member's server that is not replaced keeps the state that somebody left it in."""
    return {(label, "status") for label in _replaced_only_on_stock(previous, stock, ours)}


def _kept_through_a_rollback(previous, stock, ours):
    """Stock Heat drops a member whose port it failed to replace, and keeps a spare with the new definition."""
    kept = _replaced_only_on_stock(previous, stock, ours)
    return {(label, fact) for label in kept for fact in ours.things[label].facts}


def _started_anew(earlier, stock, ours):
    """Name the running servers that only the package has replaced. Stock Heat's is as somebody left it."""
    running = [label for label, thing in ours.things.items() if thing.facts.get("status") == "ACTIVE"]
    found = set()
    for then_on_stock, then in earlier:
        kept = [label for label in running if stock.ids.get(label) == then_on_stock.ids.get(label)]
        found.update((label, "status") for label in kept if then.ids.get(label) not in (None, ours.ids.get(label)))
    return found


def _missed_with_the_port(previous, stock, ours):
    """Name the members' deleted floating IPs. Stock Heat fails to move one to a new port, and then makes it anew."""
    before_on_stock, before = previous
    went_as_planned = before.completed or PLANNED_FAILURE in before.reason
    if not went_as_planned or "NotFound" not in before_on_stock.reason:
        return set()
    floating = [label for label, thing in stock.things.items() if thing.kind == "floatingip"]
    gone = [label for label in floating if label not in before.things and label in before.ids]
    unnoticed = [label for label in gone if ours.ids.get(label) == before.ids[label]]
    return {(label, "exists") for label in unnoticed if label.startswith("group/")}


def _unequal(stock, ours):
    """Return {(label, fact): (on stock, with the package)}."""
    found = {}
    for label in sorted({*stock.things, *ours.things}):
        theirs, mine = stock.things.get(label), ours.things.get(label)
        if theirs and mine:
            for fact in {*theirs.facts, *mine.facts}:
                if theirs.facts.get(fact) != mine.facts.get(fact):
                    found[label, fact] = theirs.facts.get(fact), mine.facts.get(fact)
        else:
            found[label, "exists"] = bool(theirs), bool(mine)
    return found


def _unexplained(step, unequal, parted, has_parted, ours, allowed):
    texts = []
    for (label, fact), (theirs, mine) in unequal.items():
        if ours.status == "DELETE_COMPLETE":
            excused = fact != "exists" or not mine
        elif (label, fact) in allowed:
            excused = True
        elif "signal" in step and has_parted:
            excused = True  # it scales from the size that each twin has, and stock Heat does not count failed members
        else:
            excused = label in parted or _is_exception(step, has_parted, label, fact, theirs, mine)
        if not excused:
            texts.append(f"{label}: {fact} is {theirs} on stock Heat, and {mine} with the package")
    return texts


def _is_exception(step, has_parted, label, fact, theirs, mine):
    # --converge leaves a port on its server.
    if step.get("converge") and fact == "device" and theirs is None:
        return True
    # A port waits for the subnets that stock Heat lets it race with.
    if fact == "subnets" and set(theirs) < set(mine):
        return True
    # A floating IP is not cleared by an association that has lost it, and a dropped pool gives way to the default one.
    if fact in ("port", "pools") and not theirs:
        return True
    # A group keeps the rule of another resource.
    if fact == "rules" and sorted([*theirs, "ingress IPv4 icmp"]) == mine:
        return True
    # A server whose replacement failed has its port again.
    if (step.get("rollback") or has_parted) and not theirs:
        if fact == "device" or (fact == "exists" and label.startswith("port of ")):
            return True
    # Stock Heat leaves that port without a server. Its rollback can also leave a port or a group that it has replaced.
    is_litter = label.startswith("port of None") or "(replaced)" in label
    if (step.get("rollback") or has_parted) and is_litter and not mine:
        return fact == "exists"
    # A port that is kept also keeps what somebody did to it.
    return label.startswith("group/") and fact == "name" and mine == "meddled"


def _lost(previous, stock, ours, allowed):
    """Name what stock Heat kept and the package replaced."""
    before_on_stock, before = previous
    kept = [path for path, each in stock.ids.items() if each and each == before_on_stock.ids.get(path)]
    lost = [path for path in kept if path in before.ids and ours.ids.get(path) != before.ids[path]]
    lost = [path for path in lost if (path, "exists") not in allowed]
    return [f"{path} is kept on stock Heat, and replaced with the package" for path in lost]
