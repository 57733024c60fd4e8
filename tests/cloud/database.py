# SPDX-License-Identifier: Apache-2.0
"""Read and write a service's database, for what its API does not show or cannot cause."""

import functools

import sqlalchemy


@functools.lru_cache(maxsize=None)
def _engine(url):
    # A pool would keep a connection open to the database of each Heat that a test has started.
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.pool.NullPool)


def execute(url, statement, **values):
    with _engine(url).begin() as connection:
        result = connection.execute(sqlalchemy.text(statement), values)
        return list(result) if result.returns_rows else None


def tables(url):
    return sqlalchemy.inspect(_engine(url)).get_table_names()
