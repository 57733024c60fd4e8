# SPDX-License-Identifier: Apache-2.0
"""A plugin that moves Heat 27's limit of 1,000 threads for a stack: down to reach it soon, or else out of the way."""

import os

from oslo_service import threadgroup

threadgroup.ThreadGroup.__init__.__defaults__ = (int(os.environ.get("THREAD_LIMIT", 10**6)),)
