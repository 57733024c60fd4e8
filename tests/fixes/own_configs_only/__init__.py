# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["another project's config"]
