# SPDX-License-Identifier: Apache-2.0
"""A plugin that orders a race: Heat purges a failed stack after an update has read it, and before that stores it."""

import threading

from heat.engine.stack import Stack

SECONDS = 120
has_read, has_purged = threading.Event(), threading.Event()
heats_purge_db, heats_converge_stack = Stack.purge_db, Stack.converge_stack


def purge_db(stack):
    if stack.status != stack.FAILED:
        return heats_purge_db(stack)
    has_read.wait(SECONDS)
    heats_purge_db(stack)
    has_purged.set()


def converge_stack(stack, *args, **kwargs):
    if stack.status == stack.FAILED:
        has_read.set()
        has_purged.wait(SECONDS)
    return heats_converge_stack(stack, *args, **kwargs)


Stack.purge_db, Stack.converge_stack = purge_db, converge_stack
