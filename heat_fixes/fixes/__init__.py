# SPDX-License-Identifier: Apache-2.0
"""One module for each fix, named like its switch. No fix imports another."""
