# SPDX-License-Identifier: Apache-2.0
"""heat-fixes scan"""

from __future__ import annotations

import argparse
import os
import sys
import time
from typing import Any, Iterator

from oslo_db import exception as db_exception
from sqlalchemy import exc as sql_exception
from sqlalchemy.engine import make_url

from heat_fixes.cli import findings, heat_conf, scan_report
from heat_fixes.cli.errors import CommandError
from heat_fixes.heatlib import stored_stacks

DATABASE_ERRORS = (db_exception.DBError, sql_exception.SQLAlchemyError)
PROGRESS_SECONDS = 3


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    heat_conf.check_values(conf)
    address = _address(conf)
    conf.set_override("max_retries", 0, "database")  # the engine waits 100 s for its database
    _load_types()
    unreadable: list[str] = []
    try:
        found = list(_scan(args.project, args.stack, unreadable))
    except (*DATABASE_ERRORS, ImportError) as error:
        cause = getattr(error, "orig", None) or getattr(error, "inner_exception", None) or error
        text = str(cause).splitlines()[0].replace(address.password or "\0", "***")
        where = f"{address.database} on {address.host or 'this host'}"
        raise CommandError(f"cannot read the database {where}: {text}. Check [database] connection.") from None

    if args.finding:
        found = [each for each in found if each.finding in args.finding]
    damaged = {each.stack_id for each in found if each.finding == "damaged"}
    found.sort(key=lambda each: each.stack_id not in damaged)
    if args.json:
        scan_report.print_json(found, unreadable)
    else:
        scan_report.print_table(found, unreadable, args.finding)
    if unreadable:
        raise CommandError(
            f"{len(unreadable)} stacks could not be read. Check auth_encryption_key and environment_dir."
        )
    return 1 if found and args.exit_code else 0


def _address(conf: Any) -> Any:
    try:
        address = make_url(conf.database.connection or "")
    except (sql_exception.ArgumentError, ValueError):  # their messages quote the password
        raise CommandError("[database] connection is unset or not a URL. Name the engine's --config-file.") from None
    is_a_file = address.get_backend_name() == "sqlite" and "uri" not in address.query
    if is_a_file and not os.path.exists(address.database or ""):  # connecting would create it
        raise CommandError(f"there is no database file {address.database!r}. Check [database] connection.")
    return address


def _load_types() -> None:
    try:
        heat_conf.load_plugins()
    except Exception as error:
        raise CommandError(f"a plugin in plugin_dirs raises {error!r}. Repair or remove that plugin.") from None


def _scan(project: str | None, stack: str | None, unreadable: list[str]) -> Iterator[findings.Finding]:
    total = stored_stacks.count(project, stack)
    if stack is not None and not total:
        raise CommandError(f"there is no top stack {stack!r}. Give its name or ID, and check --project.")
    if project is not None and not total:
        print(f"The project {project!r} has no stack. --project takes an ID.", file=sys.stderr)
    if stack is None:
        yield from (each for each in findings.outside_stacks() if project in (None, each.project))
    reported = time.monotonic()
    for done, tree in enumerate(stored_stacks.trees(project, stack, findings.data_keys()), 1):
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
