"""Import this in every process that shares an SQLite database with a running service."""

import sqlalchemy


@sqlalchemy.event.listens_for(sqlalchemy.engine.Engine, "before_cursor_execute", retval=True)
def queue_transactions(connection, cursor, statement, parameters, context, many):
    """SQLite refuses at once to turn a reader into a second writer."""
    return ("BEGIN IMMEDIATE" if statement == "BEGIN" else statement), parameters
