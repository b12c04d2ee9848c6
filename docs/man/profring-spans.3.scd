profring-spans(3)

; SPDX-License-Identifier: MIT

# NAME

profring-spans - record what a program's own threads do

# SYNOPSIS

*#include <profring/spans.h>*

Compile and link with *pkg-config --cflags --libs profring*.

# DESCRIPTION

Any thread may record, with no set-up. Recording is on under *profring record*,
or after *prof_spans_start*(); otherwise a call costs a branch. Names are copied,
and kept whole up to 4096 bytes. These calls are safe in a signal handler:

*PROF_SPAN*(_name_), *PROF_SPAN_AT*(_level_, _name_)
	A span to the end of the block. All other calls are of level 1.

*prof_span_begin*(_name_), *prof_span_end*()
	A span on this thread. An end closes the innermost.

*prof_instant*(_name_), *prof_counter*(_name_, _value_)
	A moment; a level of the process.

*prof_async_begin*(_name_), *prof_async_end*(_handle_)
	A span that any thread may end, with the handle that its begin returned.

*prof_flow_begin*(_name_, _id_), *prof_flow_end*(_name_, _id_)
	An arrow between two moments.

*prof_thread_name*(_name_)
	Names the calling thread.

*prof_spans_on*(_level_)
	Whether spans of that level are being recorded.

These are not. Those that can fail return 0 or a negative errno, and
*prof_last_error*() gives the failure in words.

*prof_step*()
	Ends a run and begins the next. Without steps, a run lasts about 10 s.

*prof_spans_start*(_output_), *prof_spans_start_with*(_config_)
	Record until the process exits. Under *profring record*, its settings win.

*prof_spans_set_level*(_level_)
	Changes the highest level that is recorded.

*prof_spans_dump*(_path_, _flags_)
	Writes what the flight recorder holds, and what each thread is inside. The run
	stays open. The caller takes signals while it waits.

*prof_spans_stop*()
	Closes the capture. Other threads may go on calling. After *ETIMEDOUT*,
	which comes in 5 s, closing goes on and the call may be repeated.

# SEE ALSO

*profring*(1), *profring*(3)
