# SPDX-License-Identifier: Apache-2.0
"""heat-fixes disable"""

from __future__ import annotations

import argparse
import collections
import sys
import textwrap
from typing import Any

from heat_fixes import opts
from heat_fixes.cli import findings, heat_conf, heat_database, loader_file
from heat_fixes.cli.errors import CommandError


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    found = loader_file.present(conf.plugin_dirs)
    copies = [path for path in found if loader_file.is_copy(path)]
    for path in copies:
        try:
            path.unlink()
        except OSError as error:
            raise CommandError(f"cannot remove {path}: {error.strerror}. Run this as root.") from None
        print(f"Removed {path}. {loader_file.RESTART}")
    for path in found:
        if path not in copies and loader_file.is_loader(path):
            raise CommandError(
                f"engines still load {path}, which `enable` did not write. Take {path.parent} out of plugin_dirs,"
                " or remove the distribution's package."
            )
    if copies:
        _report_dependents(conf)
    else:
        print("Not enabled: no directory of plugin_dirs has the loader file.")
    return 0


def _report_dependents(conf: Any) -> None:
    try:
        dependents, unreadable = _find_dependents(conf)
    except (CommandError, ValueError) as error:
        _warn(f"the stacks were not looked at, and some may depend on a fix: {' '.join(str(error).split())}")
        return
    if unreadable:
        _warn(f"{unreadable} stacks could not be read, and may depend on a fix.")
    if dependents:
        counts = collections.Counter(
            fix for fix, *_ in {(each.fix, each.stack_id, each.resource) for each in dependents}
        )
        listed = ", ".join(f"{count} on {fix}" for fix, count in sorted(counts.items()))
        _warn(f"resources depend on fixes: {listed}.")
        for fix, advice in sorted({(each.fix, each.before_removal) for each in dependents if each.before_removal}):
            print(textwrap.fill(f"Before you remove {fix}: {advice}", 100, subsequent_indent="    "))
    if not (dependents or unreadable):
        print("No stack in Heat's database depends on a fix.")


def _find_dependents(conf: Any) -> tuple[list[findings.Finding], int]:
    heat_conf.check_values(conf)
    with heat_database.reading(conf):
        heat_conf.require_plugins()
        found, unreadable = findings.search(None, None)
    return [each for each in found if each.depends and opts.is_on(each.fix)], len(unreadable)


def _warn(text: str) -> None:
    way_out = "Restart no engine yet. Run `heat-fixes enable`, and then `heat-fixes scan --removal` for what to change."
    print(f"Warning: {text} {way_out}", file=sys.stderr)
