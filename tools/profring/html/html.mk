# SPDX-License-Identifier: MIT

# The assembler includes these, which the compiler's own dependencies miss.
$(call obj,tools/profring/html/html.c): \
	$(wildcard $(addprefix tools/profring/html/*.,css html js))
