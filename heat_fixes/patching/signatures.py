# SPDX-License-Identifier: Apache-2.0
"""Check that an override or a wrapper takes every call that Heat's own function takes."""

from __future__ import annotations

import inspect
import types
from typing import Any, Callable

from heat_fixes.heatlib.methods import function_in

METHOD_KINDS = (types.FunctionType, classmethod, staticmethod, property)
AS_CALLED = "with the arguments that the fix takes"


def can_override(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, property):
        return not callable(function_in(theirs)) or isinstance(theirs, property)
    # Heat may call these on the class, which an ordinary method cannot answer.
    if isinstance(theirs, (classmethod, staticmethod, property)) and isinstance(ours, types.FunctionType):
        return False
    if isinstance(theirs, property) or not callable(function_in(theirs)):
        return False
    return _takes_all_calls(_as_called(ours), _as_called(theirs))


def can_wrap(wrapper: Callable[..., Any], theirs: Any) -> bool:
    if not callable(function_in(theirs)):
        return False
    return _takes_all_calls(_without_first(wrapper), inspect.signature(function_in(theirs)))


def _as_called(method: Any) -> inspect.Signature:
    if isinstance(method, staticmethod):
        return inspect.signature(method.__func__)
    return _without_first(function_in(method))


def _without_first(function: Callable[..., Any]) -> inspect.Signature:
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    if parameters and parameters[0].kind is not inspect.Parameter.VAR_POSITIONAL:
        del parameters[0]
    return signature.replace(parameters=parameters)


def _takes_all_calls(ours: inspect.Signature, theirs: inspect.Signature) -> bool:
    positional = _positional(theirs)
    for position, name in enumerate(_positional(ours)):
        if name in positional and positional.index(name) != position:
            return False
    required = [name for name in positional if theirs.parameters[name].default is inspect.Parameter.empty]
    by_keyword: dict[str, None] = {}
    kinds = set()
    for name, parameter in theirs.parameters.items():
        kinds.add(parameter.kind)
        if parameter.default is not parameter.empty or parameter.kind is parameter.KEYWORD_ONLY:
            by_keyword[name] = None
    # Behind *args, there is no telling what Heat passes.
    bind = ours.bind_partial if inspect.Parameter.VAR_POSITIONAL in kinds else ours.bind
    try:
        bind(*required, **by_keyword)
        ours.bind_partial(*positional)
        if not any(parameter.kind is parameter.KEYWORD_ONLY for parameter in theirs.parameters.values()):
            bind(*required)
    except TypeError:
        return False
    return True


def _positional(signature: inspect.Signature) -> list[str]:
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return [name for name, parameter in signature.parameters.items() if parameter.kind in kinds]
