# SPDX-License-Identifier: Apache-2.0
"""Read the database that heat.conf names, and turn a failure into one line that has no password."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator

from oslo_db import exception as db_exception
from sqlalchemy import exc as sql_exception
from sqlalchemy.engine import make_url

from heat_fixes.cli.errors import CommandError

ERRORS = (db_exception.DBError, sql_exception.SQLAlchemyError)


@contextlib.contextmanager
def reading(conf: Any) -> Iterator[None]:
    address = _address(conf)
    conf.set_override("max_retries", 0, "database")  # the engine waits 100 s for its database
    try:
        yield
    except (*ERRORS, ImportError) as error:
        cause = getattr(error, "orig", None) or getattr(error, "inner_exception", None) or error
        text = str(cause).splitlines()[0].replace(address.password or "\0", "***")
        where = f"{address.database} on {address.host or 'this host'}"
        raise CommandError(f"cannot read the database {where}: {text}. Check [database] connection.") from None


def _address(conf: Any) -> Any:
    try:
        address = make_url(conf.database.connection or "")
    except (sql_exception.ArgumentError, ValueError):  # their messages quote the password
        raise CommandError("[database] connection is unset or not a URL. Name the engine's --config-file.") from None
    is_a_file = address.get_backend_name() == "sqlite" and "uri" not in address.query
    if is_a_file and not os.path.exists(address.database or ""):  # connecting would create it
        raise CommandError(f"there is no database file {address.database!r}. Check [database] connection.")
    return address
