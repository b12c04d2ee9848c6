# SPDX-License-Identifier: MIT

# doctor tries io_uring for itself.
TOOL_LDLIBS += -luring
