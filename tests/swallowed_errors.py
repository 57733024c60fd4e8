# SPDX-License-Identifier: Apache-2.0
"""Notice an error that a fix's guard swallows in this process."""


class Recorder:
    """It takes the place of the logger's method, since Heat's tests replace handlers and levels."""

    def start(self):
        from heat_fixes import fix_log

        self.errors = []
        self.log = fix_log.LOG
        self.log.error = self._record
        return self

    def stop(self):
        del self.log.error
        return self.errors

    def _record(self, message, *args, exc_info):
        self.errors.append(AssertionError(message % args).with_traceback(exc_info.__traceback__))
