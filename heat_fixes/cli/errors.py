# SPDX-License-Identifier: Apache-2.0
"""The error that a command reports in one line."""


class CommandError(Exception):
    """The message names the cause and the way out."""
