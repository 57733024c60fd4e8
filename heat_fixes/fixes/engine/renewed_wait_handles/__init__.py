# SPDX-License-Identifier: Apache-2.0
"""A stack with an OS::Heat::UpdateWaitConditionHandle can be updated.

Symptom: each update fails with "update() got an unexpected keyword argument 'new_template_id'".
Cause: the type's `update`, which only asks for a replacement, does not take what the convergence engine passes.
"""

import functools
from typing import Any

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.heatlib.classes import Resource, UpdateReplace

TYPE = "OS::Heat::UpdateWaitConditionHandle"


class TakesAnyUpdate(Resource):
    """A handle that passes on only the arguments that the stock class takes."""

    def update(self, after: Any, before: Any = None, prev_resource: Any = None, **_: Any) -> Any:
        return super().update(after, before, prev_resource)


def _refuses_the_arguments() -> bool:
    handle = stand_ins.resource(TYPE)
    update = functools.partial(handle.update, handle.t, new_template_id=1, new_requires=set())
    try:
        return stand_ins.raises(TypeError, update)
    except UpdateReplace:
        return False


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("story 2011068", "399352dfd", first_release="21.0.1"),
    mixins={TYPE: TakesAnyUpdate},
    needed=_refuses_the_arguments,
)
