# SPDX-License-Identifier: MIT

$(O)/tests/test_stream_output: private PROF_LDFLAGS += -Xlinker --wrap=pthread_mutex_lock
