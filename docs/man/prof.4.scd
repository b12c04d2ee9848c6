prof(4)

; SPDX-License-Identifier: MIT

# NAME

prof - streams of profiling records from an accelerator

# SYNOPSIS

*modprobe profring* [*max_bytes=*_size_] [*max_streams=*_n_] [*pci=*_address_,...]

*#include <profring/ioctl.h>*++
*#include <profring/layout.h>*

# DESCRIPTION

Each _/dev/profN_ is one device that produces records: the host's own CPUs, a PCI
device named by *pci=*, or one that a driver has registered. The module supplies
memory and wakeups, and keeps the memory of a process that dies. Programs
normally use it through libprofring.

_/dev/profring_ is there even when no device is. It takes the same calls, except that
*PROF_IOC_INFO* and *PROF_IOC_CREATE* fail with *ENODEV*.

An open descriptor takes one of three roles, and keeps it until it is closed.

*Owner*
	*PROF_IOC_CREATE* gives this role. The owner grows the pool, fills the lanes,
	starts the producer, drains the stream, and closes it.

*Observer*
	*PROF_IOC_OBSERVE* gives this role. An observer can map a stream's statistics, read-only.

*Adopter*
	*PROF_IOC_ADOPT* gives this role. An adopter can map all of an orphan, read-only.

A stream that was started, and whose last descriptor and mapping go without
*PROF_IOC_CLOSE*, is an _orphan_. So is one whose producer could not be stopped.
It stays charged to its user until it is discarded or the module is unloaded.

# IOCTLS

_<profring/ioctl.h>_ defines each argument. All of them start with _size_ and
_flags_.

*PROF_IOC_INFO*
	Returns the protocol version, the ioctls that the module knows, the device's
	features, and the caller's limits and use of them.

*PROF_IOC_CREATE*
	Makes a stream of a given shape, with an empty pool, and gives its id. Ids
	are not reused.

*PROF_IOC_GROW*
	Adds a chunk of buffers to the pool.

*PROF_IOC_START*, *PROF_IOC_CLOSE*
	Let the producer begin, and stop it. Under *pci=*, closing is the owner's
	word that the device has stopped.

*PROF_IOC_WAIT_FD*
	Returns a shard's wait descriptor. It polls readable from a doorbell until an
	8-byte read, and an 8-byte write rings it. *POLLHUP* says that the device has
	gone or been reset.

*PROF_IOC_WATCH*
	Makes the module ring within a given time of a change in a queue. This is
	for a producer that cannot ring by itself.

*PROF_IOC_READ*, *PROF_IOC_WRITE*, *PROF_IOC_FETCH*
	On a copy link, these read the device's memory, write the host's area of it, and
	bring part of the pool to the host's copy.

*PROF_IOC_CLOCK*, *PROF_IOC_COMMAND*
	Read the device's counter, and pass a message to its driver.

*PROF_IOC_DMABUF*
	Returns a dma-buf of a stream that was created with *PROF_CREATE_DMABUF*.

*PROF_IOC_LIST*, *PROF_IOC_OBSERVE*, *PROF_IOC_ADOPT*, *PROF_IOC_DISCARD*
	List the caller's streams on all devices, take a role in one, and free an
	orphan. Any node serves, even one opened read-only. An entry has its device's
	number and address. Once a device has gone, its number may be given to another.

# MAPPINGS

*mmap*(2) takes *MAP_SHARED* and the offsets that the layout states. The layout
is at offset 0, and lists the chunks. A mapping lies within one chunk, the
statistics or the notes.

[[ *Area*
:[ *The owner may write it*
|  Layout
:  Never
|  Host, statistics, notes
:  Always
|  Producer, pool
:  If the device has *PROF_FEATURE_CPU*

Mappings are not inherited by *fork*(2), and cannot be enlarged or pinned. They
keep their contents when the device goes, and never raise *SIGBUS*. The first access to
a chunk takes a page fault that maps all of it, so read a byte of each chunk before
a producer needs it.

# VERSIONS

An argument grows only at its end, and zero in a new field means the old
behaviour. A module takes a longer argument than it knows if the excess is zero.
A program uses an ioctl or a feature only if *PROF_IOC_INFO* lists it, and ignores
the bits that it does not know. So programs and modules of different releases work
together, as long as their protocol versions are equal.

# ERRORS

A call that fails changes nothing, unless it is the device that failed. In that
case a *PROF_IOC_WRITE* may have landed, and a *PROF_IOC_FETCH* leaves zeros. After
such a *PROF_IOC_CLOSE*, the stream can no longer grow, start or take commands.

*E2BIG*
	The argument uses fields that this module does not know, or a command is too
	long.

*EAGAIN*
	Nothing proves yet that the orphan's producer has stopped.

*EBADF*
	Creating needs a descriptor that is open for writing.

*EBADFD*
	The descriptor lacks the role.

*EBUSY*
	The descriptor has a role already, the pool is fixed, or the stream is live.

*EDQUOT*
	The user's limit on memory or streams is reached.

*EINVAL*
	A size, flag, reserved field, shape or mapping is wrong.

*ENODEV*
	The device is going, has gone or has been reset, or the node has none.

*ENOENT*
	No stream has that id.

*ENOMEM*
	Memory is short, or too fragmented for the chunk. A smaller one may succeed.

*ENOSPC*
	The shape has no room for the chunk.

*ENOTTY*
	This module does not know the ioctl.

*EOPNOTSUPP*
	The device or the stream lacks that feature.

*EPERM*
	The stream is another user's, the area may not be mapped that way, or the
	call needs *CAP_SYS_ADMIN*.

*ERANGE*
	A transfer is out of bounds.

*ESHUTDOWN*
	The stream has been closed.

A driver may add errors of its own.

# FILES

_/sys/class/profring/profN/_
	_provider_ names the driver, _features_ has the *PROF_FEATURE* bits, _streams_
	and _bytes_ count all users' streams, and _device_ links to the hardware.

_/sys/module/profring/parameters/_
	_max_bytes_ and _max_streams_ are each user's limits, and can be written. _pci_
	lists the devices that were named.

# SEE ALSO

*profring*(1), and the pages _providers.md_ and _security.md_ of the manual.
