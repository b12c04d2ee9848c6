# SPDX-License-Identifier: MIT

TOOL_LDLIBS += -lncursesw -ltinfo
