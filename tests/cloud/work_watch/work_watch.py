# SPDX-License-Identifier: Apache-2.0
"""A plugin that keeps a file in the directory WORK_IN_PROGRESS for each message and thread that is not finished.

Work is always started by other work, so the engines that share the directory are idle once it is empty. No status
says that, and no time of waiting does. It is for a Heat on native threads.

Heat executes a plugin twice, so each step here may be repeated.
"""

import os
import threading
import uuid
from pathlib import Path

from oslo_messaging import transport
from oslo_messaging.rpc import server

DIRECTORY = Path(os.environ["WORK_IN_PROGRESS"])
WAITER = "heat-fixes-waiter"  # the name of the package's own threads


def file_of(message):
    return DIRECTORY / message.setdefault("work_watch", uuid.uuid4().hex)


def run_with(file, work):
    try:
        return work()
    finally:
        file.unlink(missing_ok=True)


def watch():
    send, process, start = transport.Transport._send, server.RPCServer._process_incoming, threading.Thread.start

    def watched_send(self, target, context, message, *args, **kwargs):
        if not target.server:  # a message to one engine is never taken if that engine is dead
            file_of(message).touch()
        return send(self, target, context, message, *args, **kwargs)

    def watched_process(self, incoming):
        file = file_of(incoming[0].message)
        file.touch()
        return run_with(file, lambda: process(self, incoming))

    def watched_start(self):
        if type(self).__module__ == "heat.engine.service" or self.name == WAITER:
            file, run = DIRECTORY / uuid.uuid4().hex, self.run
            file.touch()
            self.run = lambda: run_with(file, run)
        return start(self)

    transport.Transport._send = watched_send
    server.RPCServer._process_incoming = watched_process
    threading.Thread.start = watched_start


watch()
