# SPDX-License-Identifier: Apache-2.0
"""Twin runs: one generated history on stock Heat and on the package, compared after each step."""
