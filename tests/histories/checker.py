# SPDX-License-Identifier: Apache-2.0
"""Play a history on the package, and waive a violation only if it is listed and stock Heat commits it too."""

import contextlib
import dataclasses

from tests.histories import history as histories, waivers
from tests.histories.player import FIRST_TRY, Player

STOCK_PLAYS = 3  # stock Heat has races


@dataclasses.dataclass
class Verdict:
    outcomes: list = dataclasses.field(default_factory=list)
    violations: list = dataclasses.field(default_factory=list)
    waived: list = dataclasses.field(default_factory=list)
    on_stock: list = dataclasses.field(default_factory=list)  # the outcomes of its first play, if it had one


def services_for(history):
    """Return those that the embedded cloud starts only when it is asked to."""
    types = {node["type"] for _, node in histories.references(history, "type")}
    return {service for service in ("cinder", "octavia") if any(f"::{service.title()}::" in each for each in types)}


def play(pair, history, on_stock=False):
    """Return a generator of outcomes, to be closed. Nothing happens until it is asked for the first."""

    def outcomes():
        heat = pair.stock() if on_stock else pair.package()
        creator = pair.stock() if history["starts_on_stock"] else heat
        yield from Player(history, heat, creator).play()

    return contextlib.closing(outcomes())


class _Stock:
    """Stock Heat's plays of one history. Each goes only as far as the step in question, and waits there."""

    def __init__(self, pair, history, cleanup, is_wanted):
        self.is_wanted = is_wanted
        self.plays = [(cleanup.enter_context(play(pair, history, on_stock=True)), []) for _ in range(STOCK_PLAYS)]
        self.seen = set()

    def commits(self, violation):
        for playing, outcomes in self.plays:
            while (
                self.is_wanted() and _identity(violation) not in self.seen and not _has_ended(violation.step, outcomes)
            ):
                outcome = next(playing, None)
                if outcome is None:
                    break
                outcomes.append(outcome)
                self.seen |= set(map(_identity, outcome.violations))
        return _identity(violation) in self.seen


def _identity(violation):
    waiver = waivers.of(violation)
    return violation.step, violation.key, waiver and waiver.bug


def _has_ended(step, outcomes):
    return any(each.step >= step and each.planned != FIRST_TRY for each in outcomes)


def check(pair, history, is_wanted=lambda: True):
    """Return the verdict on a history, up to the first step that has a violation, or None once it is not wanted."""
    verdict = Verdict()
    with contextlib.ExitStack() as cleanup:
        stock = _Stock(pair, history, cleanup, is_wanted)
        for outcome in cleanup.enter_context(play(pair, history)):
            verdict.outcomes.append(outcome)
            was_stock_heats = outcome.step == 0 and history["starts_on_stock"]
            for violation in outcome.violations:
                is_waived = was_stock_heats or (waivers.of(violation) and stock.commits(violation))
                (verdict.waived if is_waived else verdict.violations).append(violation)
            if not is_wanted():
                return None
            if verdict.violations:
                break
        verdict.on_stock = stock.plays[0][1]
    return verdict
