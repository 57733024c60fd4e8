# SPDX-License-Identifier: Apache-2.0
"""heat-fixes verify"""

from __future__ import annotations

import argparse
import dataclasses
import importlib
import json
import sys
import textwrap
from typing import Any

import openstack
import prettytable
import yaml

from heat_fixes import Fix, discovery
from heat_fixes.cli.errors import CommandError
from heat_fixes.probes import Probe, runner
from heat_fixes.probes.sandbox import CloudRefused, call


def run(args: argparse.Namespace) -> int:
    probes, left_out = _choose(args.fixes, args.also, args.skip)
    if bool(args.image) != bool(args.flavor):
        raise CommandError("a server takes both --image and --flavor")
    server = {"image": args.image, "flavor": args.flavor} if args.image else None
    connection = _connect(args.os_cloud)
    colleague = _connect(args.second_user) if args.second_user else None
    stranger = _connect(args.second_project) if args.second_project else None
    _progress(f"Running {len(probes)} probes; each creates small stacks and deletes them")
    try:
        outcomes = runner.run(probes, connection, _progress, server, colleague, stranger)
        interrupted = False
    except runner.Interrupted as interruption:
        outcomes, interrupted = interruption.outcomes, True
    for outcome in outcomes:
        for stack in outcome.left_behind:
            _progress(f"Could not delete the stack {stack}. Delete it with `openstack stack delete`.")
    if interrupted:
        return 130

    outcomes += left_out
    print(json.dumps({"probes": [dataclasses.asdict(each) for each in outcomes]}) if args.json else _table(outcomes))
    results = {outcome.result for outcome in outcomes}
    if runner.FAILS in results:
        return 1
    if runner.HOLDS not in results:
        raise CommandError("no probe could run; each one's reason is above")
    return 1 if runner.ERROR in results else 0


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
            left_out.append(runner.Outcome(name, "", runner.SKIPPED, "it has no probe"))
        else:
            module, _, attribute = fix.probes.partition(":")
            try:
                probes += [(name, probe) for probe in getattr(importlib.import_module(module), attribute)]
            except Exception as error:
                left_out.append(runner.Outcome(name, "", runner.ERROR, f"its probes cannot be imported: {error!r}"))
    return probes, left_out


def _connect(cloud: str | None) -> Any:
    try:
        connection = openstack.connect(cloud=cloud, api_timeout=120)
        connection.authorize()
    except (*runner.CLOUD_ERRORS, OSError, ValueError, yaml.YAMLError) as error:
        raise CommandError(f"cannot log in: {error} Check the OS_* variables, or --os-cloud.") from None
    try:
        call(connection.orchestration, "GET", "/stacks", limit=1)
        call(connection.network, "GET", "/extensions")
    except (*runner.CLOUD_ERRORS, CloudRefused, AttributeError) as error:  # the last from an old SDK's discovery
        raise CommandError(f"cannot use Heat and Neutron: {error} Check the catalog, and that they run.") from None
    return connection


def _progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _table(outcomes: list[runner.Outcome]) -> str:
    table = prettytable.PrettyTable(["Fix", "Probe", "Result", "Detail"])
    table.align = "l"
    for each in outcomes:
        table.add_row([each.fix, each.probe, each.result, textwrap.fill(each.detail, 50)])
    return str(table)
