"""heat-fixes status: load the plugins as an engine would, and report through oslo.upgradecheck."""

from __future__ import annotations

import argparse
from typing import Any, Iterator

from oslo_config import cfg
from oslo_upgradecheck import upgradecheck
from oslo_upgradecheck.upgradecheck import Code, Result

from heat_fixes import Fix, discovery, loader, opts
from heat_fixes.cli import heat_conf, loader_file
from heat_fixes.cli.plugin_dir import PLUGIN_DIR

CODES = {
    loader.State.UNSUPPORTED: Code.WARNING,
    loader.State.DISPLACED: Code.WARNING,
    loader.State.BROKEN: Code.FAILURE,
}
SCOPE = "Only `heat-fixes verify` speaks for the engines that are running."


def run(args: argparse.Namespace) -> int:
    results = list(_checks(heat_conf.load(args)))

    class Status(upgradecheck.UpgradeCommands):
        display_title = "heat-fixes status"
        _upgrade_checks = tuple((name, lambda _, result=result: result) for name, result in results)

    argv = ["upgrade", "check", *(["--json"] if args.json else [])]
    return int(upgradecheck.main(cfg.ConfigOpts(), "heat-fixes", Status(), argv, default_config_files=[]))


def _checks(conf: Any) -> Iterator[tuple[str, Result]]:
    found = loader_file.present(conf.plugin_dirs)
    if not found:  # to say what `enable` would bring
        conf.set_override("plugin_dirs", [*conf.plugin_dirs, str(PLUGIN_DIR)])
    try:
        heat_conf.load_plugins()
    except (Exception, SystemExit) as error:
        cause = f"An engine would not start, since a plugin raises {error!r}. Repair or remove that plugin."
        yield "loader", Result(Code.FAILURE, f"{cause} {SCOPE}")
        return

    if not found:
        code, text = Code.FAILURE, "An engine would not load heat-fixes. Run `heat-fixes enable`."
    elif not loader.verdicts:
        code, text = Code.FAILURE, f"{found[0]} does not load heat-fixes. Delete it, and run `heat-fixes enable`."
    else:
        code, text = Code.SUCCESS, f"An engine would load heat-fixes through {found[0]}."
    yield "loader", Result(code, f"{text} {SCOPE}")

    for name, verdict in loader.verdicts.items():
        fix, text = discovery.installed()[name], str(verdict) if found else f"once enabled: {verdict}"
        if (verdict.types or verdict.wrapped) and isinstance(fix, Fix) and fix.convergence_only:
            text += "" if conf.convergence_engine else "; but the legacy engine's stacks keep stock behaviour"
        yield name, Result(CODES.get(verdict.state, Code.SUCCESS), text)
    for key, nearest in opts.misspelt().items():
        yield f"[heat_fixes] {key}", Result(Code.WARNING, f"There is no such switch. Did you mean {nearest}?")
