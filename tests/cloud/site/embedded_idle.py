# SPDX-License-Identifier: Apache-2.0
"""Tell whether the engine in this process has nothing left to do. No status says that, and no time of waiting does.

It is for a Heat on native threads, and without a broker.
"""

import threading
import time

from oslo_messaging import server
from oslo_messaging._drivers import impl_fake
from oslo_messaging.rpc import server as rpc_server

WAITER = "heat-fixes-waiter"  # the name of the package's own threads
_taken = set()  # the messages that have left their queue, until they are dealt with


def watch():
    on_incoming, process = server.MessageHandlingServer._on_incoming, rpc_server.RPCServer._process_incoming

    def take(self, messages):
        _taken.add(id(messages))
        on_incoming(self, messages)

    def finish(self, messages):
        try:
            process(self, messages)
        finally:
            _taken.discard(id(messages))

    server.MessageHandlingServer._on_incoming, rpc_server.RPCServer._process_incoming = take, finish


def application(environ, start_response):
    # A message is for a moment neither in its queue nor taken, so one look is not enough.
    is_idle = all(_looks_idle() for _ in range(3))
    start_response("200 OK", [("Content-Type", "application/json")])
    return [b"true" if is_idle else b"false"]


def _looks_idle():
    time.sleep(0.06)
    exchanges = list(impl_fake.FakeExchangeManager._exchanges.values())
    is_queued = any(queue for exchange in exchanges for queue in list(exchange._topic_queues.values()))
    threads = threading.enumerate()
    has_threads = any(type(each).__module__ == "heat.engine.service" or each.name == WAITER for each in threads)
    return not (is_queued or _taken or has_threads)
