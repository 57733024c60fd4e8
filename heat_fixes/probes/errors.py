# SPDX-License-Identifier: Apache-2.0
"""How a probe ends without a pass."""


class ProbeFailed(Exception):
    """The fix does not hold. The message says what was seen."""


class ProbeSkipped(Exception):
    """The probe cannot run here. The message says why."""


class StillDeleting(Exception):
    """The wait for a stack's deletion has ended, and Heat goes on with it."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise ProbeFailed(otherwise)
