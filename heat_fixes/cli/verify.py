# SPDX-License-Identifier: Apache-2.0
"""heat-fixes verify"""

from __future__ import annotations

import argparse
import collections
import dataclasses
import json
import sys
import textwrap
import time

import prettytable

from heat_fixes import Fix
from heat_fixes.cli import preflight
from heat_fixes.cli.errors import CommandError
from heat_fixes.patching import discovery
from heat_fixes.probes import Probe, runner
from heat_fixes.probes.probe import NO_SERVICE

NO_PROBE = "it has no probe"


def run(args: argparse.Namespace) -> int:
    probes, left_out = _choose(args.fixes, args.also, args.skip)
    if bool(args.image) != bool(args.flavor):
        raise CommandError("a server takes both --image and --flavor")
    server = {"image": args.image, "flavor": args.flavor} if args.image else None
    timeout, started = args.timeout, time.monotonic()

    def time_left() -> float | None:
        return None if timeout is None else max(0, started + timeout - time.monotonic())

    connection = preflight.connect(args.os_cloud, timeout)
    colleague = preflight.connect(args.second_user, timeout) if args.second_user else None
    stranger = preflight.connect(args.second_project, timeout) if args.second_project else None
    if any(probe.needs_neutron for _, probe in probes):
        preflight.check_neutron(connection)
    if server:
        preflight.check_server(connection, server)
    try:
        preflight.check_that_a_stack_can_be_made(connection, time_left())
        _progress(f"Running {len(probes)} probes; each creates small stacks and deletes them")
        outcomes = runner.run(probes, connection, _progress, server, colleague, stranger, time_left())
        interrupted = False
    except runner.Interrupted as interruption:
        outcomes, interrupted = interruption.outcomes, True
    for outcome in outcomes:
        for stack in outcome.left_behind:
            _progress(f"Could not delete the stack {stack}. Delete it with `openstack stack delete`.")
        for stack in outcome.being_deleted:
            _progress(f"Heat is still deleting the stack {stack}.")
    if interrupted:
        return 130

    # No stack can have the types of a service that the cloud lacks, so --strict has no need of their fixes.
    skipped = [each for each in outcomes if each.result == runner.SKIPPED and not each.detail.startswith(NO_SERVICE)]
    skipped += [each for each in left_out if each.detail == NO_PROBE]
    outcomes += left_out
    print(json.dumps({"probes": [dataclasses.asdict(each) for each in outcomes]}) if args.json else _table(outcomes))
    results = collections.Counter(outcome.result for outcome in outcomes)
    if results[runner.FAILS]:
        return 1
    if results[runner.UNPROVEN]:
        _progress(
            "An unproven probe found no fault, and cannot tell whether its fix is loaded. `heat-fixes engines` can."
        )
    if not results[runner.HOLDS] and not results[runner.UNPROVEN]:
        raise CommandError("no probe could run; each one's reason is above")
    if results[runner.ERROR]:
        raise CommandError(f"{results[runner.ERROR]} probes have no verdict; each one's cause is above")
    if skipped and args.strict:
        _progress(f"--strict: {len(skipped)} probes were skipped. Give them what they need, or --skip their fixes.")
        return 1
    return 0


def _choose(only: list[str], also: list[str], skip: list[str]) -> tuple[list[tuple[str, Probe]], list[runner.Outcome]]:
    fixes = discovery.installed()
    for name in only + also + skip:
        if name not in fixes:
            raise CommandError(f"there is no fix {name}; the fixes are {', '.join(fixes)}")
    probes, left_out = [], []
    for name, fix in fixes.items():
        if only and name not in only + also:
            continue
        if name in skip:
            left_out.append(runner.Outcome(name, "", runner.SKIPPED, "--skip names it"))
        elif not isinstance(fix, Fix):
            left_out.append(runner.Outcome(name, "", runner.ERROR, f"it cannot be imported here: {fix!r}"))
        elif not (fix.default or name in only + also):
            left_out.append(runner.Outcome(name, "", runner.SKIPPED, f"off by default; to probe it, add --also {name}"))
        elif not fix.probes:
            left_out.append(runner.Outcome(name, "", runner.SKIPPED, NO_PROBE))
        else:
            try:
                probes += [(name, probe) for probe in discovery.probes_of(fix)]
            except Exception as error:
                left_out.append(runner.Outcome(name, "", runner.ERROR, f"its probes cannot be imported: {error!r}"))
    return probes, left_out


def _progress(text: str) -> None:
    print(text + "\n", end="", file=sys.stderr, flush=True)  # in one write, since each probe has a thread


def _table(outcomes: list[runner.Outcome]) -> str:
    table = prettytable.PrettyTable(["Fix", "Probe", "Result", "Detail"])
    table.align = "l"
    for each in outcomes:
        table.add_row([each.fix, each.probe, each.result, textwrap.fill(each.detail, 50)])
    return str(table)
