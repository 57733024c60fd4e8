# SPDX-License-Identifier: Apache-2.0
"""Play the twins, tell a real difference from stock Heat's own races, and shrink it."""

import collections
import itertools
import json
import re
from multiprocessing.pool import ThreadPool

from tests.twins import comparison
from tests.twins.history import SURROUNDINGS, TOP, references
from tests.twins.player import Player

RING = "Circular Dependency Found"
MAC_IN_USE = "MacAddressInUse"
NEW_NOVA = re.compile("required after microversion|required by the nova API version")
OLD_NOVA = {"max_nova_api_microversion": 2.36}  # the last that boots a server without networks
CONTROLS = 8  # replays on stock Heat that look for a difference there
PLAYS = 3  # of a history whose rollback meets a deletion, which is a race of stock Heat's
Replay = collections.namedtuple("Replay", "history stock_from stock")


class Judge:
    """The Heats must share a database, so that one can take over another's stack."""

    def __init__(self, stock, package, controls=CONTROLS, stock_on_old_nova=None):
        self.stock, self.package, self.controls = stock, package, controls
        self.stock_on_old_nova = stock_on_old_nova or stock

    def engines(self, history):
        """Return the Heat that takes the create, each step and the delete of the package's twin."""
        engines = [self.stock if history["starts_on_stock"] else self.package]
        for step in history["steps"]:
            other = self.package if engines[-1] is self.stock else self.stock
            engines.append(other if step.get("hand_over") else engines[-1])
        return [*engines, engines[-1]]

    def play(self, history, stock_from=None, stock=None):
        """Play the package's twin, or with `stock_from`, one that stock Heat takes over at that step."""
        engines = self.engines(history)
        if stock_from is not None:
            engines[stock_from:] = [stock or self.stock] * len(engines[stock_from:])
        return Player(history, engines, self.package).play()

    def twins(self, history):
        for _ in range(PLAYS):
            with ThreadPool(2) as pool:
                on_stock, on_package = pool.map(lambda stock_from: self.play(history, stock_from), [0, None])
            if not any(each.met_a_deletion for each in on_stock + on_package):
                break
        return on_stock, on_package

    def verdict(self, history):
        """Return the twins' outcomes, their differences, and those that stock Heat shows too."""
        on_stock, on_package = self.twins(history)
        real, dismissed = [], []
        for difference in comparison.differences(history, on_stock, on_package):
            if difference.kind != "fault" and self._stock_does_it_too(history, difference, on_stock, on_package):
                dismissed.append(difference)
                continue
            real.append(difference)
            if difference.kind != "fault":
                break  # the rest may only follow from it
        return on_stock, on_package, real, dismissed

    def _stock_does_it_too(self, history, difference, on_stock, on_package):
        """Replay the history up to that step on stock Heat, which may win or lose a race of its own."""
        engines = self.engines(history)
        if all(engine is self.stock for engine in engines[: difference.step + 1]):
            return True  # both twins have been on stock Heat throughout
        shortened = {**history, "steps": history["steps"][: difference.step]}
        is_delete = difference.step > len(history["steps"])
        if difference.kind != "failure" or not difference.has_parted:
            replays = [Replay(shortened, 0, self.stock)]
        elif is_delete:  # the package may have wedged its twin, so stock Heat must get to that stack by itself
            shortened = _within_stock_heats_reach(shortened)
            if any(MAC_IN_USE in each.reason for each in on_stock):
                shortened = _without_pinned_macs(shortened)
            needs_an_old_nova = any(NEW_NOVA.search(each.reason) for each in on_stock)
            stock = self.stock_on_old_nova if needs_an_old_nova else self.stock
            histories = [shortened, _without_last_failures(shortened, on_package)]
            histories += _without_first_obstacle(shortened, on_stock, on_package)
            histories += _with_only_depends_on(shortened)
            replays = [Replay(each, 0, stock) for each in histories]
        elif engines[difference.step] is self.stock:
            return True  # stock Heat has just taken that step on the package's twin
        else:  # twins that have parted need not fare alike, so stock Heat also takes only that step
            replays = [Replay(shortened, difference.step, self.stock), Replay(shortened, 0, self.stock)]
        replays = self._past_a_ring(shortened, on_stock[: difference.step]) + replays
        replays = self._with_the_name(shortened, difference) + replays
        replays = self._with_a_new_definition(shortened, difference) + replays
        for replay in itertools.islice(itertools.cycle(replays), self.controls):
            found = comparison.differences(shortened, on_stock[: difference.step + 1], self.play(*replay))
            if any(_alike(each, difference) and each.step == difference.step for each in found):
                return True
        return False

    def _past_a_ring(self, history, on_stock):
        """Stock Heat refuses a ring that only get_resource closes. So it takes over there, with the name as written."""
        rings = [number for number, each in enumerate(on_stock) if RING in each.reason]
        if rings and history["translated"]:
            return [Replay({**history, "translated": False}, rings[0], self.stock)]
        return []

    def _with_the_name(self, history, difference):
        """With get_resource, stock Heat may overlook what somebody has deleted, or replace a chain with its damage."""
        steps = history["steps"]
        if difference.kind != "failure" or not 0 < difference.step <= len(steps):
            return []
        is_something_missing = any("delete" in step.get("meddle", ()) for step in steps)
        overlooks = is_something_missing and comparison.renames(history, steps[-1])
        if overlooks or comparison.replaces_chain_only_by_id(history, steps[-1]):
            return [Replay({**history, "translated": False}, difference.step, self.stock)]
        return []

    def _with_a_new_definition(self, history, difference):
        """A new name rolls the group in the package's twin alone. So stock Heat gets a new label, and rolls it too."""
        if difference.kind != "failure" or not 0 < difference.step <= len(history["steps"]):
            return []
        *earlier, step = history["steps"]
        if not comparison.rolls_only_by_name(history, step):
            return []
        labels = [["set", [TOP, *trail, "label"], "new"] for trail, _ in references(history["files"][TOP], "label")]
        relabelled = {**step, "edits": [*step["edits"], *labels]}
        return [Replay({**history, "steps": [*earlier, relabelled]}, 0, self.stock)]

    def shrink(self, history, difference):
        """Return a smaller history that still has such a difference."""
        history = {**history, "steps": history["steps"][: difference.step]}

        def still_differs(candidate):
            found = comparison.differences(candidate, *self.twins(candidate))
            return any(_alike(each, difference) for each in found)

        while True:
            cuts = list(_cuts(history))
            with ThreadPool(4) as pool:
                results = pool.map(still_differs, [_without(history, [cut]) for cut in cuts])
            harmless = [cut for cut, result in zip(cuts, results) if result]
            if not harmless:
                return history
            all_at_once = _without(history, harmless)
            history = all_at_once if still_differs(all_at_once) else _without(history, harmless[:1])


def _within_stock_heats_reach(history):
    """Leave out the port bug, --converge, and the meddling and renames after which stock Heat cannot resolve a name."""
    history = json.loads(json.dumps(history).replace('"REPLACE_ALWAYS"', '"AUTO"'))
    for step in history["steps"]:
        step.pop("converge", None)
        step["edits"] = [edit for edit in step["edits"] if edit[1][-1] != "name"]
        verb, name = step.get("meddle", ("", ""))
        if verb == "rename" or name.startswith("image:"):
            del step["meddle"]
    return history


def _without_pinned_macs(history):
    """Stock Heat cannot hand a MAC address to a port's successor, and so never gets past such a step."""
    history = json.loads(json.dumps(history))
    for _, properties in references(history, "mac_address"):
        del properties["mac_address"]
    return history


def _without_last_failures(history, on_package):
    """Empty the steps after the last that the package completed. Stock Heat may get further in them."""
    last = max((number for number, each in enumerate(on_package) if each.completed), default=0)
    steps = history["steps"]
    return {**history, "steps": steps[:last] + [{"edits": []} for _ in steps[last:]]}


def _without_first_obstacle(history, on_stock, on_package):
    """Empty the first step that only the package completed, if it has later ones: it may keep stock Heat from them."""
    steps = history["steps"]
    for index, (stock, ours) in enumerate(zip(on_stock[1 : len(steps)], on_package[1:])):
        if ours.completed and not stock.completed:
            return [{**history, "steps": [*steps[:index], {"edits": []}, *steps[index + 1 :]]}]
    return []


def _with_only_depends_on(history):
    """A depends_on can wedge a stack by itself, unless another step has made stock Heat lose what is in the way."""
    steps = [{"edits": [edit for edit in step["edits"] if edit[1][-1] == "depends_on"]} for step in history["steps"]]
    return [{**history, "steps": steps}] if any(step["edits"] for step in steps) else []


def _alike(one, other):
    if one.kind == other.kind == "failure":
        return one.text.partition(":")[0] == other.text.partition(":")[0]  # the status, since a reason has IDs
    return one.kind == other.kind and one.text == other.text


def _cuts(history):
    """Yield the path of each part that might be left out: a step, a part of one, a resource."""
    for number, step in enumerate(history["steps"]):
        yield ("steps", number)
        parts = [(key,) for key in step if key != "edits"] + [("edits", n) for n in range(len(step["edits"]))]
        yield from (("steps", number, *part) for part in parts if len(parts) > 1)
    for file, resources in history["files"].items():
        yield from (("files", file, name) for name in resources if file != SURROUNDINGS)


def _without(history, cuts):
    history = json.loads(json.dumps(history))
    for *parents, last in sorted(cuts, reverse=True):
        holder = history
        for key in parents:
            holder = holder[key]
        del holder[last]
    return history
