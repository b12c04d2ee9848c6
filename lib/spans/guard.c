// SPDX-License-Identifier: MIT
/* What lets a call be made from anywhere in someone else's program. */
#include <errno.h>
#include <unwind.h>

#include "base/thread.h"
#include "spans/internal.h"

void prof_guard_begin(struct prof_guard *guard)
{
	guard->error = errno;
	prof_block_signals(&guard->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel);
}

void prof_guard_end(const struct prof_guard *guard)
{
	pthread_setcancelstate(guard->cancel, NULL);
	pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
	errno = guard->error;
}

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame,
					 void *interrupted)
{
	_Unwind_GetIPInfo(frame, interrupted);
	return *(int *)interrupted ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Only the stack tells: a handler's signal mask can be any thread's. */
bool prof_in_signal_handler(void)
{
	int interrupted = 0;

	_Unwind_Backtrace(look_at_frame, &interrupted);
	return interrupted;
}
