# SPDX-License-Identifier: Apache-2.0
"""One folder for each fix, under its subject and named like its switch."""
