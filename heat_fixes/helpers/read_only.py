"""Keep a dry run from writing. Merely reading an attribute can make a user, a credential, a container or a queue."""

from __future__ import annotations

from typing import Any, Callable

_ATTRIBUTE = "heat_fixes_dry_run"


class WouldWrite(Exception):
    """The value does not exist until the real update makes it."""


def begin(context: Any, service: Any) -> None:
    """Mark a request's context, for as long as it lives."""
    setattr(context, _ATTRIBUTE, service)


def _service(context: Any) -> Any:
    return getattr(context, "__dict__", {}).get(_ATTRIBUTE)


def _unless_stored(key: str) -> Callable[..., Any]:
    """Return the wrapper of a method that makes something, unless its resource's data has it under a key."""

    def wrapper(original: Callable[..., Any], resource: Any, *args: Any, **kwargs: Any) -> Any:
        if _service(resource.context) and resource.id is not None and not resource.data().get(key):
            raise WouldWrite(key)
        return original(resource, *args, **kwargs)

    return wrapper


def _get_console_urls(original: Callable[..., Any], plugin: Any, *args: Any, **kwargs: Any) -> Any:
    if _service(plugin.context):
        raise WouldWrite("console token")
    return original(plugin, *args, **kwargs)


def _data_set(original: Callable[..., None], resource: Any, key: str, value: Any, *args: Any, **kwargs: Any) -> None:
    if _service(resource.context):
        resource._data = {**resource.data(), key: value}
    else:
        original(resource, key, value, *args, **kwargs)


def _data_delete(original: Callable[..., bool], resource: Any, key: str) -> bool:
    if not _service(resource.context):
        return original(resource, key)
    resource._data = dict(resource.data())
    return resource._data.pop(key, None) is not None


def _store_attributes(original: Callable[..., None], resource: Any) -> None:
    if not _service(resource.context):
        original(resource)


def _answered_here(original: Callable[..., Any], client: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
    """Another engine, asked for a nested stack's outputs, would not know that this is a dry run."""
    service = _service(context)
    if service:
        return getattr(service, original.__name__)(context, *args, **kwargs)
    return original(client, context, *args, **kwargs)


_SIGNALS = "heat.engine.resources.signal_responder:SignalResponder."
WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.resources.stack_user:StackUser._create_user": _unless_stored("user_id"),
    "heat.engine.resources.stack_user:StackUser._create_keypair": _unless_stored("credential_id"),
    _SIGNALS + "_get_swift_signal_url": _unless_stored("swift_signal_url"),
    _SIGNALS + "_get_zaqar_signal_queue_id": _unless_stored("zaqar_signal_queue_id"),
    "heat.engine.clients.os.nova:NovaClientPlugin.get_console_urls": _get_console_urls,
    "heat.engine.resource:Resource.data_set": _data_set,
    "heat.engine.resource:Resource.data_delete": _data_delete,
    "heat.engine.resource:Resource.store_attributes": _store_attributes,
    "heat.rpc.client:EngineClient.show_stack": _answered_here,
    "heat.rpc.client:EngineClient.show_output": _answered_here,
}
