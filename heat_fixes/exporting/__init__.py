# SPDX-License-Identifier: Apache-2.0
"""Turn some fixes into a patch for Heat's own source tree."""
