# SPDX-License-Identifier: Apache-2.0
"""Read a template without resolving its resources."""
