# SPDX-License-Identifier: Apache-2.0
"""Cut a history down to what its violation needs."""

import json

from tests.histories import history as histories
from tests.histories.history import SURROUNDINGS
from tests.histories.invariants import without_ids

ROUNDS = 4


def shrink(history, violation, show_it):
    """Return a smaller history. `show_it` gets a list of histories, and says of each whether it has the violation."""
    steps = history["steps"][: violation.step]
    history = {**history, "steps": steps}
    for _ in range(ROUNDS):
        cuts = [cut for cut in _cuts(history) if _is_whole(_without(history, [cut]))]
        harmless = [cut for cut, shows in zip(cuts, show_it([_without(history, [cut]) for cut in cuts])) if shows]
        if not harmless:
            break
        # Cuts that are harmless alone may not be so together. The more of them, the better.
        shares = [harmless[:number] for number in range(len(harmless), 1, -1)]
        candidates = [each for each in (_without(history, share) for share in shares) if _is_whole(each)]
        smallest = next((each for each, shows in zip(candidates, show_it(candidates)) if shows), None)
        history = smallest or _without(history, harmless[:1])
    return history


def is_alike(one, other):
    """A cut can make a history fail for another cause, so the reasons of failures must agree too, IDs aside."""
    is_a_failure = one.invariant in (5, 6)
    return one.key == other.key and (not is_a_failure or without_ids(one.detail) == without_ids(other.detail))


def _cuts(history):
    """Yield the path of each part that might be left out: a step, a part of one, a resource."""
    for number, step in enumerate(history["steps"]):
        yield ("steps", number)
        parts = [(key,) for key in step if key != "edits"] + [("edits", n) for n in range(len(step["edits"]))]
        yield from (("steps", number, *part) for part in parts if len(parts) > 1)
    for file, resources in history["files"].items():
        yield from (("files", file, name) for name in resources if file != SURROUNDINGS)


def _is_whole(history):
    """Return whether each reference still leads to a resource. Heat would refuse the others."""
    for files in [history["files"], *(files for _, files in histories.files_of_each_step(history))]:
        for resources in files.values():
            names = {node["own"] for _, node in histories.references(resources, "own")}
            names |= {node["get_attr"][0] for _, node in histories.references(resources, "get_attr")}
            if not names <= resources.keys():
                return False
    return True


def _without(history, cuts):
    history = json.loads(json.dumps(history))  # unlike deepcopy, this parts the steps that share a list
    for *parents, last in sorted(cuts, reverse=True):
        holder = history
        for key in parents:
            holder = holder[key]
        del holder[last]
    return history
