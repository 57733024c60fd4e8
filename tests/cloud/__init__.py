# SPDX-License-Identifier: Apache-2.0
"""A real OpenStack control plane on loopback, for the tests, the demo and the benchmark."""
