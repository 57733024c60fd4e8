# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["old members were updated"]
