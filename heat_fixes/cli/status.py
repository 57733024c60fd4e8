# SPDX-License-Identifier: Apache-2.0
"""heat-fixes status: load the plugins as an engine would, and report as oslo.upgradecheck does."""

from __future__ import annotations

import argparse
import collections
import dataclasses
import json
from typing import Iterator, Sequence

from oslo_config import cfg
from oslo_upgradecheck import upgradecheck
from oslo_upgradecheck.upgradecheck import Code, Result

from heat_fixes import __version__, loader, opts
from heat_fixes.cli import heat_conf, loader_file
from heat_fixes.cli.plugin_dir import PLUGIN_DIR
from heat_fixes.patching import discovery
from heat_fixes.patching.judgement import State

CODES = {
    State.UNSUPPORTED: Code.WARNING,
    State.DISPLACED: Code.WARNING,
    State.PARTIAL: Code.WARNING,
    State.UNMET: Code.WARNING,
    State.BROKEN: Code.FAILURE,
}
SCOPE = "Only `heat-fixes verify` speaks for the engines that are running."
TITLE = "heat-fixes status"
ONCE_ENABLED = "once enabled: "


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    heat_conf.check_values(conf)
    results = list(_checks(conf))
    if args.json:
        _print_json(results)
    else:
        _print_table(results if args.details else _in_brief(results))
    return int(max(result.code for _, result in results))


def _in_brief(results: Sequence[tuple[str, Result]]) -> list[tuple[str, Result]]:
    """Give one row to all the fixes in a state that needs no attention."""
    rows, by_state = [], collections.defaultdict(list)
    for name, result in results:
        verdict = loader.verdicts.get(name)
        if verdict and result.code == Code.SUCCESS and result.details.endswith(str(verdict)) and not verdict.notes:
            prefix = ONCE_ENABLED if result.details.startswith(ONCE_ENABLED) else ""
            by_state[prefix + verdict.state.value].append(name)
        else:
            rows.append((name, result))
    for state, names in by_state.items():
        rows.append((f"{state} ({len(names)})", Result(Code.SUCCESS, ", ".join(names))))
    return rows


def _print_table(results: Sequence[tuple[str, Result]]) -> None:
    class Status(upgradecheck.UpgradeCommands):
        display_title = f"{TITLE}, version {__version__}"
        _upgrade_checks = tuple((name, lambda _, result=result: result) for name, result in results)

    upgradecheck.main(cfg.ConfigOpts(), "heat-fixes", Status(), ["upgrade", "check"], default_config_files=[])


def _print_json(results: Sequence[tuple[str, Result]]) -> None:
    """Print oslo.upgradecheck's format, with each fix's origin added."""
    checks = []
    for name, result in results:
        check = {"check": name, "result": result.code, "details": result.details}
        fix = discovery.fixes().get(name)
        if fix and fix.origin:
            check["origin"] = dataclasses.asdict(fix.origin)
        checks.append(check)
    print(json.dumps({"name": TITLE, "version": __version__, "checks": checks}))


def _checks(conf: cfg.ConfigOpts) -> Iterator[tuple[str, Result]]:
    found = loader_file.present(conf.plugin_dirs)
    comment = heat_conf.comment_in(conf.plugin_dirs)
    if not found:  # to say what `enable` would bring
        conf.set_override("plugin_dirs", [*conf.plugin_dirs, str(PLUGIN_DIR)])
    try:
        heat_conf.load_plugins()
    except (Exception, SystemExit) as error:
        cause = f"An engine would not start, since a plugin raises {error!r}. Repair or remove that plugin."
        yield "loader", Result(Code.FAILURE, f"{cause} {SCOPE}")
        return

    if not found:
        way_out = comment or "Run `heat-fixes enable`."
        code, text = Code.FAILURE, f"An engine would not load heat-fixes. {way_out}"
    elif not loader.verdicts:
        code, text = Code.FAILURE, f"{found[0]} does not load heat-fixes. Delete it, and run `heat-fixes enable`."
    else:
        code, text = Code.SUCCESS, f"An engine would load heat-fixes through {found[0]}."
    yield "loader", Result(code, f"{text} {SCOPE}")
    if found and comment:
        yield "plugin_dirs", Result(Code.WARNING, comment)

    for name, verdict in loader.verdicts.items():
        text = str(verdict) if found else ONCE_ENABLED + str(verdict)
        if verdict.is_installed and discovery.fixes()[name].convergence_only and not conf.convergence_engine:
            text += "; but the legacy engine's stacks keep stock behaviour"
        code = Code.FAILURE if verdict.leaves_a_security_bug else CODES.get(verdict.state, Code.SUCCESS)
        yield name, Result(code, text)
    for key, nearest in opts.misspelt().items():
        yield f"[heat_fixes] {key}", Result(Code.WARNING, f"There is no such switch. Did you mean {nearest}?")
    for place, advice in opts.misplaced().items():
        yield place, Result(Code.WARNING, advice)
