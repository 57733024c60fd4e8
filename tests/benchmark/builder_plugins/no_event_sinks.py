# SPDX-License-Identifier: Apache-2.0
"""For the engine that builds a large stack, and is never measured.

Heat 27 starts a thread for each event, to feed the event sinks, and fails the stack at the thousandth.
"""

from heat.engine import stack

stack.Stack.dispatch_event = lambda self, event: None
