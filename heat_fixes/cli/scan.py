# SPDX-License-Identifier: Apache-2.0
"""heat-fixes scan"""

from __future__ import annotations

import argparse
import collections
import itertools
import json
import sys
import textwrap
import time
from typing import Any, Iterable, Iterator

from oslo_db import exception as db_exception
from sqlalchemy import exc as sql_exception
from sqlalchemy.engine import make_url

from heat_fixes.cli import findings, heat_conf, stored_stacks
from heat_fixes.cli.errors import CommandError

DATABASE_ERRORS = (db_exception.DBError, sql_exception.SQLAlchemyError)
PROGRESS_SECONDS = 3


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    address = _address(conf)
    conf.set_override("max_retries", 0, "database")  # the engine waits 100 s for its database
    _load_types()
    unreadable: list[str] = []
    try:
        total = stored_stacks.count()
        (_print_json if args.json else _print_table)(_scan(total, unreadable))
    except (*DATABASE_ERRORS, ImportError) as error:
        cause = getattr(error, "orig", None) or getattr(error, "inner_exception", None) or error
        text = str(cause).splitlines()[0].replace(address.password or "\0", "***")
        where = f"{address.database} on {address.host or 'this host'}"
        raise CommandError(f"cannot read the database {where}: {text}. Check [database] connection.") from None
    if unreadable:
        raise CommandError(
            f"{len(unreadable)} stacks could not be read. Check auth_encryption_key and environment_dir."
        )
    return 0


def _address(conf: Any) -> Any:
    try:
        return make_url(conf.database.connection or "")
    except (sql_exception.ArgumentError, ValueError):  # their messages quote the password
        raise CommandError("[database] connection is unset or not a URL. Name the engine's --config-file.") from None


def _load_types() -> None:
    try:
        heat_conf.load_plugins()
    except Exception as error:
        raise CommandError(f"a plugin in plugin_dirs raises {error!r}. Repair or remove that plugin.") from None


def _scan(total: int, unreadable: list[str]) -> Iterator[findings.Finding]:
    yield from findings.outside_stacks()
    reported = time.monotonic()
    for done, tree in enumerate(stored_stacks.trees(), 1):
        try:
            found = list(findings.in_tree(tree))
        except DATABASE_ERRORS:
            raise
        except Exception as error:  # its message may quote a property
            unreadable.append(tree[0].row.id)
            print(f"Cannot read stack {tree[0].row.id}: {type(error).__name__}", file=sys.stderr)
        else:
            yield from found
        if time.monotonic() - reported > PROGRESS_SECONDS:
            print(f"Scanned {done} of {total} stacks", file=sys.stderr)
            reported = time.monotonic()


def _print_json(found: Iterable[findings.Finding]) -> None:
    """Print as the findings come, so that memory stays flat."""
    print('{"findings": [', end="")
    for number, finding in enumerate(found):
        print("," if number else "", "\n", json.dumps(finding._asdict()), sep="", end="")
    print("\n]}")


def _print_table(found: Iterable[findings.Finding]) -> None:
    counts: dict[tuple[str, ...], int] = collections.Counter()
    for project, rows in itertools.groupby(found, lambda finding: finding.project):
        print(f"Project {project}\n  {'Stack':<24} {'ID':<36}  {'Finding':<11} Resource")
        for row in rows:
            case = (row.finding, row.fix, row.advice)
            counts[case] += 1
            label = f"{row.finding} [{list(counts).index(case) + 1}]"
            print(f"  {row.stack_name:<24} {row.stack_id:<36}  {label:<11} {row.resource}")
        print()
    for number, ((finding, fix, advice), count) in enumerate(counts.items(), 1):
        print(textwrap.fill(f"[{number}] {count} {finding} ({fix}). {advice}", 100, subsequent_indent="    "))
    if not counts:
        print("No stack is concerned.")
