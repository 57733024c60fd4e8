# SPDX-License-Identifier: Apache-2.0
"""Keep a dry run from writing. Merely reading an attribute can make a user, a credential, a container or a queue."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from heat.rpc.client import EngineClient

from heat_fixes import DataKey
from heat_fixes.heatlib.classes import ClientPlugin, RequestContext, Resource

if TYPE_CHECKING:
    from heat.engine.service import EngineService

_USER = "heat.engine.resources.stack_user:StackUser."
_SIGNALS = "heat.engine.resources.signal_responder:SignalResponder."
# Each of these methods makes something, unless the resource's data has it under the key.
_MAKERS = [
    DataKey("user_id", _USER + "_create_user"),
    DataKey("credential_id", _USER + "_create_keypair"),
    DataKey("swift_signal_url", _SIGNALS + "_get_swift_signal_url"),
    DataKey("zaqar_signal_queue_id", _SIGNALS + "_get_zaqar_signal_queue_id"),
]
REQUIRES = [
    "heat.engine.resource:Resource._data",
    "heat.engine.service:EngineService.show_output",
    "heat.engine.service:EngineService.show_stack",
    *_MAKERS,
]
_ATTRIBUTE = "heat_fixes_read_only"


class WouldWrite(Exception):
    """The value does not exist until the real update makes it."""


def begin(context: RequestContext, service: EngineService) -> None:
    """Mark a request's context, for as long as it lives."""
    setattr(context, _ATTRIBUTE, service)


def _service(context: RequestContext) -> EngineService | None:
    """Return the engine that runs a dry run, or None for any other request."""
    return getattr(context, "__dict__", {}).get(_ATTRIBUTE)


def _unless_stored(key: str) -> Callable[..., Any]:
    def wrapper(original: Callable[..., Any], resource: Resource, *args: Any, **kwargs: Any) -> Any:
        if _service(resource.context) and resource.id is not None and not resource.data().get(key):
            raise WouldWrite(key)
        return original(resource, *args, **kwargs)

    return wrapper


def _get_console_urls(original: Callable[..., Any], plugin: ClientPlugin, *args: Any, **kwargs: Any) -> Any:
    if _service(plugin.context):
        raise WouldWrite("console token")
    return original(plugin, *args, **kwargs)


def _data_set(
    original: Callable[..., None], resource: Resource, key: str, value: Any, *args: Any, **kwargs: Any
) -> None:
    if _service(resource.context):
        resource._data = {**resource.data(), key: value}
    else:
        original(resource, key, value, *args, **kwargs)


def _data_delete(original: Callable[..., bool], resource: Resource, key: str) -> bool:
    if not _service(resource.context):
        return original(resource, key)
    resource._data = dict(resource.data())
    return resource._data.pop(key, None) is not None


def _store_attributes(original: Callable[..., None], resource: Resource) -> None:
    if not _service(resource.context):
        original(resource)


def _answered_here(
    original: Callable[..., Any], client: EngineClient, context: RequestContext, *args: Any, **kwargs: Any
) -> Any:
    """Another engine, asked for a nested stack's outputs, would not know that this is a dry run."""
    service = _service(context)
    if service:
        return getattr(service, original.__name__)(context, *args, **kwargs)
    return original(client, context, *args, **kwargs)


WRAPPERS: dict[str, Callable[..., Any]] = {
    **{maker.spelt_in: _unless_stored(maker.key) for maker in _MAKERS},
    "heat.engine.clients.os.nova:NovaClientPlugin.get_console_urls": _get_console_urls,
    "heat.engine.resource:Resource.data_set": _data_set,
    "heat.engine.resource:Resource.data_delete": _data_delete,
    "heat.engine.resource:Resource.store_attributes": _store_attributes,
    "heat.rpc.client:EngineClient.show_stack": _answered_here,
    "heat.rpc.client:EngineClient.show_output": _answered_here,
}
