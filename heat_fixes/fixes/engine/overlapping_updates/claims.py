# SPDX-License-Identifier: Apache-2.0
"""Record in a node's sync point that a worker has taken the node on. Heat deletes the record with its traversal."""

from __future__ import annotations

from heat.common import exception
from heat.engine import stack as stacks, sync_point

from heat_fixes.heatlib.classes import Stack

REQUIRES = [
    "heat.engine.sync_point:deserialize_input_data",
    "heat.engine.sync_point:get",
    "heat.engine.sync_point:serialize_input_data",
    "heat.engine.sync_point:update_input_data",
]
# Workers get a sync point's data as their input, and ignore an entry whose value is None.
KEY = "heat_fixes_claimed"


def claim(stack: Stack, node: stacks.ConvergenceNode) -> bool:
    """Return False if another worker has the node, or if its traversal has not started or has ended."""
    try:
        # Heat makes the stack's sync point last, and only then starts the leaves.
        sync_point.get(stack.context, stack.id, stack.current_traversal, True)
        return _change(stack, node, is_claimed=True)
    except exception.EntityNotFound:
        return False


def release(stack: Stack, node: stacks.ConvergenceNode) -> bool:
    """Return False if the traversal has ended."""
    try:
        return _change(stack, node, is_claimed=False)
    except exception.EntityNotFound:
        return False


def _change(stack: Stack, node: stacks.ConvergenceNode, is_claimed: bool) -> bool:
    address = (stack.context, node.rsrc_id, stack.current_traversal, node.is_update)
    while True:  # the write fails only if another has succeeded since the read
        point = sync_point.get(*address)
        data = sync_point.deserialize_input_data(point.input_data)
        if (KEY in data) == is_claimed:
            return False
        if is_claimed:
            data[KEY] = None
        else:
            del data[KEY]
        if sync_point.update_input_data(*address, point.atomic_key, sync_point.serialize_input_data(data)):
            return True
