# SPDX-License-Identifier: Apache-2.0
"""The `heat-fixes` command. It imports the engine side, never the reverse."""
