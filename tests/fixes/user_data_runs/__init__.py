# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["bash would be given Python", "the runner needs pkg_resources"]
