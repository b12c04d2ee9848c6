# SPDX-License-Identifier: MIT

cli-examples check-cli/examples: $(O)/python/built
