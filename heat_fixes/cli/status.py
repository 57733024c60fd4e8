# SPDX-License-Identifier: Apache-2.0
"""heat-fixes status: load the plugins as an engine would, and report as oslo.upgradecheck does."""

from __future__ import annotations

import argparse
import collections
import dataclasses
import json
import sys
from typing import Iterator, Sequence

from oslo_config import cfg
from oslo_upgradecheck import upgradecheck
from oslo_upgradecheck.upgradecheck import Code, Result

from heat_fixes import __version__, loader, opts, version
from heat_fixes.cli import heat_conf, loader_file
from heat_fixes.cli.errors import CommandError
from heat_fixes.patching import discovery, judgement
from heat_fixes.patching.judgement import State

CODES = {
    State.UNSUPPORTED: Code.WARNING,
    State.DISPLACED: Code.WARNING,
    State.PARTIAL: Code.WARNING,
    State.UNMET: Code.WARNING,
    State.BROKEN: Code.FAILURE,
}
SCOPE = "`heat-fixes engines` speaks for the engines that are running."
TITLE = "heat-fixes status"
ONCE_ENABLED = "once enabled: "


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    heat_conf.check_values(conf)
    is_enabled = bool(loader_file.present(conf.plugin_dirs))
    results = list(_checks(conf))
    if args.pin:
        _print_pin(results)
        return 0
    if args.json:
        _print_json(results, is_enabled and bool(loader.verdicts))
    else:
        _print_table(results if args.details else _in_brief(results))
    return int(max(result.code for _, result in results))


def _in_brief(results: Sequence[tuple[str, Result]]) -> list[tuple[str, Result]]:
    """Give one row to all the fixes in each state, and one more to each of which there is more to say."""
    rows, by_state = [], collections.defaultdict(list)
    for name, result in results:
        verdict = loader.verdicts.get(name)
        if verdict and verdict.state not in CODES:
            prefix = ONCE_ENABLED if result.details.startswith(ONCE_ENABLED) else ""
            by_state[prefix + verdict.state.value].append(name)
        if not verdict or result.code != Code.SUCCESS or verdict.notes or not result.details.endswith(str(verdict)):
            rows.append((name, result))
    for state, names in by_state.items():
        rows.append((f"{state} ({len(names)})", Result(Code.SUCCESS, ", ".join(names))))
    return rows


def _print_table(results: Sequence[tuple[str, Result]]) -> None:
    class Status(upgradecheck.UpgradeCommands):
        display_title = f"{TITLE}, version {version.installed()}"
        _upgrade_checks = tuple((name, lambda _, result=result: result) for name, result in results)

    upgradecheck.main(cfg.ConfigOpts(), "heat-fixes", Status(), ["upgrade", "check"], default_config_files=[])


def _print_pin(results: Sequence[tuple[str, Result]]) -> None:
    active = loader.active()
    if not active:
        raise CommandError("no fix is active in this configuration. `heat-fixes status` says why.")
    # One that this Heat does not need must stay on too, if an active one needs it.
    needed = [other for name in active for other in discovery.fixes()[name].needs]
    print("only = " + ", ".join(sorted({*active, *needed})))
    if any(result.code != Code.SUCCESS for _, result in results):
        print("`heat-fixes status` has a warning or a failure for this configuration.", file=sys.stderr)


def _print_json(results: Sequence[tuple[str, Result]], is_enabled: bool) -> None:
    """Print oslo.upgradecheck's format, with each fix's state and origin added."""
    checks = []
    for name, result in results:
        check = {"check": name, "result": result.code, "details": result.details}
        if name in loader.verdicts:
            check["state"] = loader.verdicts[name].state.name.lower()
        fix = discovery.fixes().get(name)
        if fix and fix.origin:
            check["origin"] = dataclasses.asdict(fix.origin)
        checks.append(check)
    package = {"version": __version__, "commit": version.commit(), "enabled": is_enabled}
    print(json.dumps({"name": TITLE, **package, "checks": checks}))


def _checks(conf: cfg.ConfigOpts) -> Iterator[tuple[str, Result]]:
    found = loader_file.present(conf.plugin_dirs)
    comment = heat_conf.comment_in(conf.plugin_dirs)
    if not found:
        heat_conf.assume_enabled(conf)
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
        if verdict.state is State.OFF:
            discovery.load(name)  # an engine does not, so it cannot tell that another package's is a security fix
            verdict = loader.verdicts[name] = judgement.switched_off(name)
        text = str(verdict) if found else ONCE_ENABLED + str(verdict)
        if verdict.is_installed and discovery.fixes()[name].convergence_only and not conf.convergence_engine:
            text += "; but the legacy engine's stacks keep stock behaviour"
        code = Code.FAILURE if verdict.leaves_a_security_bug else CODES.get(verdict.state, Code.SUCCESS)
        yield name, Result(code, text)
    opts.register()  # a loader file that loads nothing has not
    for key, nearest in opts.misspelt().items():
        yield f"[heat_fixes] {key}", Result(Code.WARNING, f"There is no such switch. Did you mean {nearest}?")
    for place, advice in {**opts.misplaced(), **opts.overruled()}.items():
        yield place, Result(Code.WARNING, advice)
    for place, advice in loader.failures().items():
        yield place, Result(Code.FAILURE, advice)
    if opts.projects() is not None:
        yield "projects", Result(Code.SUCCESS, loader.scope())
