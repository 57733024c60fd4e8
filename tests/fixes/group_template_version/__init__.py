# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["is labelled 2015-04-30"]
