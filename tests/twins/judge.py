# SPDX-License-Identifier: Apache-2.0
"""Play the twins, tell a real difference from stock Heat's own races, and shrink it."""

import itertools
import json
from multiprocessing.pool import ThreadPool

from tests.twins import comparison
from tests.twins.history import SURROUNDINGS
from tests.twins.player import Player

RING = "Circular Dependency Found"
CONTROLS = 8  # replays on stock Heat that look for a difference there


class Judge:
    """Both Heats must share a database, so that one can take over the other's stack."""

    def __init__(self, stock, package, controls=CONTROLS):
        self.stock, self.package, self.controls = stock, package, controls

    def engines(self, history):
        """Return the Heat that takes the create, each step and the delete of the package's twin."""
        engines = [self.stock if history["starts_on_stock"] else self.package]
        for step in history["steps"]:
            other = self.package if engines[-1] is self.stock else self.stock
            engines.append(other if step.get("hand_over") else engines[-1])
        return [*engines, engines[-1]]

    def play(self, history, stock_from=None):
        """Play the package's twin, or with `stock_from`, one that stock Heat takes over at that step."""
        engines = self.engines(history)
        if stock_from is not None:
            engines[stock_from:] = [self.stock] * len(engines[stock_from:])
        return Player(history, engines, self.package).play()

    def twins(self, history):
        with ThreadPool(2) as pool:
            return pool.map(lambda stock_from: self.play(history, stock_from), [0, None])

    def verdict(self, history):
        """Return the twins' outcomes, their differences, and those that stock Heat shows too."""
        on_stock, on_package = self.twins(history)
        real, dismissed = [], []
        for difference in comparison.differences(history, on_stock, on_package):
            if difference.kind != "fault" and self._stock_does_it_too(history, difference, on_stock):
                dismissed.append(difference)
                continue
            real.append(difference)
            if difference.kind != "fault":
                break  # the rest may only follow from it
        return on_stock, on_package, real, dismissed

    def _stock_does_it_too(self, history, difference, on_stock):
        """Replay the history up to that step on stock Heat, which may win or lose a race of its own.

        Twins that have parted need not fare alike. Then every other replay of a failure is of the package's twin, with
        stock Heat taking only that step. The delete gets no such excuse: the package may have wedged the stack. Its
        replays are without the port bug and --converge, so that stock Heat too gets to the stack that is deleted.

        A ring that only get_resource closes is refused in stock Heat's twin alone. To see what stock Heat makes of that
        template, it takes the package's twin over from there, with the name as it is written.
        """
        engines = self.engines(history)
        if all(engine is self.stock for engine in engines[: difference.step + 1]):
            return True  # both twins have been on stock Heat throughout
        shortened = {**history, "steps": history["steps"][: difference.step]}
        is_delete = difference.step > len(history["steps"])
        handovers = [0]
        if difference.kind == "failure" and difference.has_parted and is_delete:
            shortened = _without_stock_heats_damage(shortened)
        elif difference.kind == "failure" and difference.has_parted:
            handovers = [difference.step, 0]
        if len(handovers) > 1 and engines[difference.step] is self.stock:
            return True  # that replay is what has just been played
        rings = [number for number, each in enumerate(on_stock[: difference.step]) if RING in each.reason]
        if rings and history["translated"]:
            handovers.insert(0, rings[0])
        for stock_from in itertools.islice(itertools.cycle(handovers), self.controls):
            control = self.play(shortened, stock_from)
            found = comparison.differences(shortened, on_stock[: difference.step + 1], control)
            if any(_alike(each, difference) and each.step == difference.step for each in found):
                return True
        return False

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


def _without_stock_heats_damage(history):
    history = json.loads(json.dumps(history).replace('"REPLACE_ALWAYS"', '"AUTO"'))
    for step in history["steps"]:
        step.pop("converge", None)
    return history


def _alike(one, other):
    return one.kind == other.kind and (one.kind == "failure" or one.text == other.text)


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
