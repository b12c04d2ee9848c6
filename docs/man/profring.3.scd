profring(3)

; SPDX-License-Identifier: MIT

# NAME

profring - carry profiling records from an accelerator to the host

# SYNOPSIS

*#include <profring/profring.h>*

Compile and link with *pkg-config --cflags --libs profring*.

# DESCRIPTION

A _stream_ carries records of several _kinds_. Its host begins _runs_, its
producer writes records in them, and a _cut_ proves that all of a run has
arrived or been counted in its _ledger_.

Calls return 0, or what is stated, or a negative errno. *prof_last_error*() then
gives the calling thread's failure in words. The producer's inline calls do not
set it.

Any thread may make any call, but during *prof_stream_close*() only to release a
buffer. A callback must not wait for its own stream, nor _log_ begin a run. A
_deadline_ is absolute, in nanoseconds of *CLOCK_MONOTONIC*:
*prof_deadline*(_ns_), or *PROF_FOREVER*. A count that is not known is
*PROF_UNKNOWN*.

# CONFIGURATION

In *struct prof_config*, set _size_ to its size, and _kinds_ and _nr_kinds_. Zero
gives any other member its default.

_device_
	"embedded", a path or a PCI address. By default /dev/prof0 if it exists,
	else embedded. A missing device is an error.

_collect_, _output_, _keep_bytes_
	A function for each buffer, a capture file, and a flight recorder's size.
	With none of them every kind is off. Unless the function returns 0, the
	buffer's records are lost as sink_failed.

_collectors_
	Those that are on: "a,b", "none", or by default "all".

_queues_, _shards_, _max_runs_
	Ready rings (1), drains (1), and runs that can be open at once (64).

_link_, _mode_, _wait_
	Shared or copy; inline, threads or threadless; io_uring, poll or spin. The
	first of each is the default. Where io_uring is forbidden or too old, the
	library warns, and polls. Inline and with io_uring before Linux 6.15, a
	doorbell can cut a collector's blocking system calls short, as a signal would.

_ready_slots_, _start_index_, _journal_size_
	A ready ring's size (all that its lanes can hold), the first value of every
	index (0), and room for the schemas and names that salvage needs (256 KiB).

_tick_hz_
	The rate of the device's own clock, where the library cannot ask for it.

_stall_ns_, _watch_ns_, _silence_ns_
	How long a failing link is retried (1 s), the longest delay with no
	doorbell (4 ms), and the silence in mid-run that draws a warning (10 s).

_flush_ns_
	A quiet lane's records reach _output_ within this time, of at least 10 ms
	(never, or 1 s with segments).

_rotate_bytes_, _rotate_ns_, _folder_bytes_
	With either of the first two, _output_ is a folder of segments of at most
	that size or span. The oldest are removed to keep it within the third.

_memory_
	A runtime's own operations on its device's memory. The pool is then fixed.

_create_thread_, _log_, _context_
	In place of *pthread_create*(3) and of standard error; and the first
	argument of every callback. One thread, which makes the io_urings and ends
	at once, always comes from *pthread_create*(3).

_flags_
	*PROF_STREAM_OVERWRITE* lets _output_ replace a file, or a folder's segments,
	and *PROF_STREAM_APPEND* add to those.
	*PROF_STREAM_COMPRESS* compresses captures and dumps.
	*PROF_STREAM_NO_DOORBELL* says that the producer cannot ring.
	*PROF_STREAM_POSTED* reads back every write.
	*PROF_STREAM_STOPPED* waits for *prof_stream_start*().
	*PROF_STREAM_NO_ENV* ignores the environment.
	*PROF_STREAM_DMABUF* makes a stream that a driver can import.
	*PROF_STREAM_LINGER* lets threads go on recording through a close, as in an
	exit handler. The stream's address space is then never given back.

A *struct prof_kind* needs a _name_ and a _record_size_, which is a multiple of 4.

_fields_, _nr_fields_
	Its schema, of at most 64 fields.

_collector_
	The name that switches it on; by default its own.

_lanes_, _queues_
	One lane for each core (one for each queue), and each lane's queue (dealt in
	turn).

_buffer_size_, _slots_
	A buffer's bytes, 64 of them its header (32 KiB), and how many buffers a
	lane has out, a power of two (8, or what _buffers_ allows).

_buffers_, _max_buffers_
	The pool at the start (half as many again as the lanes have out), and its
	cap (_buffers_ if that is set, else 4 times the start).
	Where _slots_ and both of these are left zero, and such pools would come to
	over 256 MiB, a kind with more than 16 lanes starts with two buffers a lane,
	if it is one of the five collectors' or the stream is on the module.
	A lane gets more, up to 8, until they last for 40 ms at its highest rate,
	and all 8 once it has run dry. The cap stays the same. Set _slots_ if a
	lane's first burst is larger than two buffers. Lanes start full in a stream
	that is threadless, stopped or has no doorbell, in a pool that cannot grow,
	and in a program that was compiled against release 1.0.

_policy_, _budget_ns_
	Drop or block, and how long a lane may block in one run (1 s).

_budget_period_ns_
	The budget renews after this long (never). It must be longer than the budget.

# STREAMS

*prof_stream_open*(_config_, _&stream_)
	Fills the lanes and starts the stream. A failure leaves nothing behind.

*prof_stream_close*(_stream_, _deadline_)
	Drains, gives each open run its verdict, saves to the capture what an
	unfinished one has left unpublished, and frees the stream and its cuts.
	The producer must have stopped, unless a stop operation sees to that. After
	*-EBUSY* the stream lives on, to be closed again. After any other result it
	is gone, and an error says that the capture or the last drain is not whole.
	A stream that is stopped is not drained, so a run whose cut is not done ends
	unknown.

*prof_stream_stop*(_stream_, _flags_, _deadline_), *prof_stream_start*(_stream_)
	End and restart the threads. Both can be repeated. Stopping drains first, or
	with *PROF_STOP_NO_DRAIN* does not touch the device. A cut of a stopped
	stream waits for it to start.

*prof_stream_abandon*(_stream_, _deadline_)
	Ends all access to the device, for good. Open and later cuts fail. It may
	follow a close that could not stop the producer.

*prof_stream_recover*(_stream_, _queue_, _deadline_)
	Puts a quarantined queue back to work, if its position can be proved.

*prof_stream_move_lane*(_stream_, _kind_, _core_, _queue_, _deadline_)
	Gives a lane to another queue, once every open run with its kind on has been
	cut. The producer follows with *prof_lane_move*().

*prof_stream_poll_fd*(_stream_), *prof_stream_step*(_stream_)
	In threadless mode: a descriptor that polls readable while there may be
	work, and a bounded amount of that work. A step returns 1 if it found any,
	and 0 if not or if another thread is stepping. An edge-triggered loop steps
	until it gets 0. A call that waits steps meanwhile, so a slow collector or
	link can keep it past its deadline.

*prof_stream_info*(_stream_, _&info_)
	The stream's id, device, address, wait method and counters.

*prof_stream_name*(_stream_, _table_, _value_, _name_)
	Names a value of the fields whose _names_ is _table_, in up to 4,096 bytes.

*prof_stream_add_clock*(_stream_, _ticks_, _monotonic_ns_)
	Pairs the device's clock with the host's.

*prof_stream_dump*(_stream_, _path_, _flags_)
	Writes what the flight recorder holds, and the committed records that have
	yet to reach it, as a capture.

*prof_buffer_hold*(_buffer_), *prof_buffer_release*(_buffer_)
	A collector keeps a buffer, and any thread gives it back. Holds nest. A cut
	does not wait for them; retiring and closing do.

*prof_requested*()
	Whether the environment asks for a capture.

# RUNS AND CUTS

*prof_run_begin*(_stream_, _id_, _kinds_)
	Opens a run, with a bit for each kind that is on, or *PROF_ALL_KINDS*. An id
	can be used again once its run is retired.

*prof_run_cut*(_stream_, _id_, _&cut_), *prof_stream_cut*(_stream_, _&cut_)
	A handle on the run's cut, or on a cut of all that has been published by
	now. At most 256 cuts can be open.

*prof_cut_wait*(_cut_, _deadline_), *prof_cut_fd*(_cut_)
	Wait until the cut is done, even with failed queues; or get a descriptor,
	owned by the cut, that then polls readable. Waiting steps a threadless
	stream.

*prof_cut_snapshot*(_cut_, _&snapshot_), *prof_cut_release*(_cut_)
	Each queue's target, position and state; and giving the handle up.

*prof_run_ledger*(_stream_, _id_, _&ledger_), *prof_run_lane*(_stream_, _id_, _kind_, _core_, _&counts_)
	The counts so far, which are final once the run's cut is done.

*prof_run_retire*(_stream_, _id_, _deadline_, _&ledger_)
	Frees the run's slot, once no collector has or holds one of its buffers.
	An unfinished cut fails. A timeout changes nothing. Like beginning a run, it
	may write to the capture, and no deadline ends a write that blocks.

*prof_run_finish*(_stream_, _id_, _deadline_, _&ledger_)
	Cuts, waits and retires.

*prof_stream_quiesce*(_stream_, _deadline_)
	Cuts with no run, and waits.

# PRODUCERS

*prof_stream_producer*(_stream_, _&producer_)
	The view for this process's threads, for the inline calls of
	*<profring/producer.h>* and *<profring/crowd.h>*.

*prof_reserve_many*(_lane_, _&records_), *prof_commit_many*(_lane_, _records_)
	Inline. The first gives room for several records, end to end, and lowers
	_records_ to what the lane's buffer has left. If it gives null, the lane is
	off or all of them are counted as dropped. The second commits that many, or
	fewer.

*prof_stream_share*(_stream_, _fds_, _max_fds_)
	New descriptors for a producer in another process: one, and one more for
	each shard. Returns how many, and fixes the pool. They close on exec, so
	pass them on with *dup2*(2) or over a socket. That process calls
	*prof_producer_attach*(_&producer_, _fds_, _nr_fds_), and at last
	*prof_producer_detach*(_&producer_).

*prof_stream_dmabuf*(_stream_)
	A new descriptor for a driver to import.

*prof_stream_doorbell*(_stream_, _shard_)
	Passes a device's interrupt on.

# OTHER HEADERS

Each describes its own calls.

*<profring/schema.h>*
	Kinds, fields and ledgers; the names of enumerated values.

*<profring/collectors.h>*, *<profring/tracer.h>*
	The five collectors' host and producer sides.

*<profring/payload.h>*, *<profring/assembler.h>*
	Payloads of any size: sending them, and putting them together.

*<profring/label.h>*
	Cutting a long name, so that it stays apart from others.

*<profring/capture.h>*
	Reading, writing and salvaging captures.

*<profring/table.h>*, *<profring/read.h>*
	A capture as tables of typed columns; its times, names, gaps and verdict.

*<profring/control.h>*
	The protocol of *profring ctl*.

*<profring/inspect.h>*
	Devices, streams and their statistics, from outside; adopting an orphan.

*<profring/stamp.h>*, *<profring/latrec.h>*
	Writing and reading stamp rings.

# ERRORS

*EINVAL*, *E2BIG*
	An argument is wrong or past a limit; a structure has a member set that this
	library does not know.

*ETIMEDOUT*
	The deadline has passed. The message names what lags.

*ENOENT*, *EEXIST*
	There is no such device or open run; the run or the capture exists already.

*ENOSPC*, *EAGAIN*
	Too many runs or cuts are open; too many released cuts wait for a shard.

*EBUSY*
	A collector, a held buffer, an open run or another thread is in the way.

*EIO*
	A queue could not be drained or recovered.

*ENODEV*
	The device has gone, or the stream was abandoned.

*EPROTO*
	The producer speaks another version of the protocol.

*EDQUOT*
	The stream would pass the user's limits in the module.

*EOPNOTSUPP*
	The device or the link cannot do that.

*EBADF*
	The program has closed or replaced a descriptor that the stream needs.

*ECHILD*, *ESHUTDOWN*
	The stream is the parent process's; it is half closed.

# ENVIRONMENT

These override the configuration. Programs with raised privilege ignore them.

*PROFRING_OUTPUT*
	The capture. If it is taken, the stream writes _FILE_._PID_._N_.

*PROFRING_COMPRESS*
	1 compresses captures and dumps, and 0 does not.

*PROFRING_ROTATE*, *PROFRING_KEEP*
	A size or a time, which makes *PROFRING_OUTPUT* a folder of segments that all
	streams share; and the size that the folder is kept to.

*PROFRING_STANDBY*
	1 leaves streams and spans off until *profring ctl* switches them on.

*PROFRING_FLIGHT*, *PROFRING_DUMPS*, *PROFRING_DUMP_KEEP*
	The size of a flight recorder for each stream; the folder for its dumps; and
	the size that the folder is kept to.

*PROFRING_DUMP_AFTER*, *PROFRING_DUMP_EVERY*
	The time after which a run is dumped; and the least between two such dumps.

*PROFRING_DEVICE*
	The device, unless the runtime supplies the memory.

*PROFRING_COLLECT*
	The collectors that are on.

*PROFRING_LEVEL*
	The highest level of span that is recorded.

*PROFRING_LATREC_DIR*
	A folder for stamp rings of the transport's stages.

*PROFRING_EVIDENCE*
	A file to which the library appends what it did, for *profring ab*.

# SEE ALSO

*profring*(1), *profring-spans*(3), *prof*(4)
