# SPDX-License-Identifier: Apache-2.0
"""Let `needed` try Heat's behaviour, in a stack that has no database and no cloud.

The two context managers patch Heat for as long as they last. Use them only while the plugins load.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, Mapping
from unittest import mock

from heat.engine import environment, resources
from oslo_db.sqlalchemy import enginefacade

from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Resource, Stack, Template


def stack(**snippets: Mapping[str, Any]) -> Stack:
    """Return a stack of HOT resources. Their `client()` and `client_plugin()` are mocks, which record each call."""
    env = environment.Environment({})
    for snippet in snippets.values():
        env.register_class(snippet["type"], stock.classes()[snippet["type"]])
    source = {"heat_template_version": "2021-04-16", "resources": snippets}
    made = Stack(mock.MagicMock(), "stand-in", Template(source, env=env), tenant_id="project")
    for each in made.values():
        each.own_stack = made  # Heat's own reference is weak
        each.rpc_client = mock.MagicMock()
        _keep_data_in_memory(each)
    return made


def resource(type_name: str, /, **properties: Any) -> Resource:
    return stack(only={"type": type_name, "properties": properties})["only"]


def raises(error: type[Exception], call: Callable[..., Any], *args: Any) -> bool:
    try:
        call(*args)
    except error:
        return True
    return False


@contextlib.contextmanager
def context_without_database(**attributes: Any) -> Iterator[Any]:
    """Yield a request context for Heat's database API. Its session is a mock, and no transaction begins."""
    with mock.patch.object(enginefacade._TransactionContextManager, "_transaction_scope"):
        yield mock.MagicMock(**attributes)


@contextlib.contextmanager
def registry() -> Iterator[None]:
    """Give Heat an empty registry. While the real one is being filled, each Stack would start to fill it again."""
    lent = resources._environment or environment.Environment({}, user_env=False)
    # Registering a stand-in's type would repeat Heat's warning that it is deprecated.
    with mock.patch.object(resources, "_environment", lent), mock.patch.object(environment, "LOG"):
        yield


def _keep_data_in_memory(member: Resource) -> None:
    data: dict[str, str] = {}
    member.data = data.copy
    member.data_set = lambda key, value, redact=False: data.update({key: value})
    member.data_delete = lambda key: data.pop(key, None) is not None
