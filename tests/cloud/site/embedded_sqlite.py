# SPDX-License-Identifier: Apache-2.0
"""Import this in every process that shares an SQLite database with a running service."""

import threading
import weakref

import sqlalchemy

_thread = threading.local()


@sqlalchemy.event.listens_for(sqlalchemy.engine.Engine, "before_cursor_execute", retval=True)
def queue_transactions(connection, cursor, statement, parameters, context, many):
    """SQLite refuses at once to turn a reader into a second writer."""
    if statement != "BEGIN" or _holds_the_lock(connection):
        return statement, parameters
    _thread.writer = weakref.ref(connection)  # Heat ends some transactions only by dropping them
    return "BEGIN IMMEDIATE", parameters


def _holds_the_lock(connection):
    """Neutron's trunk plugin reads on a second connection while it writes, and would wait for itself."""
    writer = _thread.writer() if hasattr(_thread, "writer") else None
    return writer not in (None, connection) and writer.engine.url == connection.engine.url and writer.in_transaction()
