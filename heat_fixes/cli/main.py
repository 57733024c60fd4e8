# SPDX-License-Identifier: Apache-2.0
"""Parse the command line, and run one command."""

from __future__ import annotations

import argparse
import importlib
import logging
import sys
import warnings
from typing import Sequence

from heat_fixes import version
from heat_fixes.cli.errors import CommandError

# For each command: its help, and its exit code when it cannot do its work.
COMMANDS = {
    "scan": ("list the stacks in Heat's database that the fixes concern", 2),
    "enable": ("put the loader file into a directory of plugin_dirs", 2),
    "disable": ("remove the loader file that enable wrote", 2),
    "status": ("say what an engine started with this configuration would load", 255),
    "engines": ("ask each live engine which version and which fixes it has", 2),
    "changes": ("print for tenants, as Markdown, how stacks behave otherwise than on stock Heat", 2),
    "verify": ("prove each fix on a running cloud", 2),
    "export": ("print a patch that builds some fixes into Heat's own source tree", 2),
    "plugin-dir": ("print the directory for plugin_dirs", 2),
}
READ_HEAT_CONF = ("scan", "enable", "disable", "status", "engines", "changes")
ACT_AS_AN_ENGINE = ("scan", "disable", "status", "engines", "changes", "export")
FINDINGS = ("damaged", "exposed", "differs")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    # Importing Heat is noisy, and what matters in its log is part of each command's output.
    warnings.simplefilter("ignore")
    logging.disable()
    sys.dont_write_bytecode = True  # loading the plugins must leave nothing in their directories
    try:
        if args.command in ACT_AS_AN_ENGINE:
            # First, as in an engine: it selects threads or eventlet, and other parts of Heat would preempt that.
            importlib.import_module("heat.cmd.engine")
        # On demand: plugin-dir has no need of Heat, nor verify of a database driver.
        return importlib.import_module(f"heat_fixes.cli.{args.command.replace('-', '_')}").run(args)
    except CommandError as error:
        print(f"heat-fixes {args.command}: {' '.join(str(error).split())}", file=sys.stderr)
        return COMMANDS[args.command][1]
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `heat-fixes scan | head`
        sys.stdout = None
        return 141


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="heat-fixes", description="Repair OpenStack Heat in place.")
    parser.add_argument("--version", action="version", version=f"heat-fixes {version.installed()}")
    _add_config_options(parser, "config_before")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {name: subparsers.add_parser(name, help=text, description=text) for name, (text, _) in COMMANDS.items()}
    for name in READ_HEAT_CONF:
        _add_config_options(commands[name], "config_after")
    status_formats = commands["status"].add_mutually_exclusive_group()
    for each in (commands["scan"], status_formats, commands["engines"], commands["verify"]):
        each.add_argument("--json", action="store_true", help="print JSON in place of a table")
    status_formats.add_argument("--pin", action="store_true", help="print the line that pins the active fixes")
    commands["enable"].add_argument("--dry-run", action="store_true", help="say where it would write, and do not")
    commands["status"].add_argument(
        "--details", action="store_true", help="give each fix a row, with what it overrides"
    )
    commands["changes"].add_argument("--details", action="store_true", help="also list the bugs that are repaired")
    commands["engines"].add_argument(
        "--strict", action="store_true", help="fail unless each engine has what this configuration would load"
    )
    commands["export"].add_argument("fixes", nargs="+", metavar="FIX", help="the name of a fix")
    _add_scan_options(commands["scan"])
    _add_verify_options(commands["verify"])
    return parser


def _add_scan_options(scan: argparse.ArgumentParser) -> None:
    scan.add_argument("--project", metavar="ID", help="only this project's stacks")
    scan.add_argument("--stack", metavar="STACK", help="only the top stack with this name or ID")
    scan.add_argument("--finding", action="append", choices=FINDINGS, help="only these; may be repeated")
    scan.add_argument("--removal", action="store_true", help="also say what to change before you remove heat-fixes")
    scan.add_argument("--exit-code", action="store_true", help="exit with 1 if anything is listed")


def _add_verify_options(verify: argparse.ArgumentParser) -> None:
    verify.add_argument("fixes", nargs="*", metavar="FIX", help="probe these (default: all that are on by default)")
    verify.add_argument("--os-cloud", metavar="NAME", help="a cloud in clouds.yaml (default: the OS_* variables)")
    verify.add_argument("--also", action="append", default=[], metavar="FIX", help="probe a fix that you switched on")
    verify.add_argument("--skip", action="append", default=[], metavar="FIX", help="omit a fix that you switched off")
    verify.add_argument("--image", help="with --flavor, lets probes boot servers")
    verify.add_argument("--flavor", help="the flavor of those servers")
    verify.add_argument("--second-user", metavar="NAME", help="a cloud in clouds.yaml: another user of the project")
    verify.add_argument("--second-project", metavar="NAME", help="a cloud in clouds.yaml: a user of another project")
    verify.add_argument("--strict", action="store_true", help="fail if a probe is skipped")
    verify.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="stop the probes after this long")


def _seconds(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 86400:
        raise argparse.ArgumentTypeError("it takes a number of seconds from 1 to 86400")
    return int(text)


def _add_config_options(parser: argparse.ArgumentParser, destination: str) -> None:
    """Collect these for oslo.config in their order, since a later file overrides an earlier one."""
    for option, what in (("--config-file", "PATH"), ("--config-dir", "DIR")):
        parser.add_argument(
            option,
            dest=destination,
            action="append",
            default=[],
            type=(option + "={}").format,
            metavar=what,
            help="as for heat-engine",
        )
