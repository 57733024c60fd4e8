# SPDX-License-Identifier: Apache-2.0
"""Fixes for the engine itself."""
