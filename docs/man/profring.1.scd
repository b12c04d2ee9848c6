profring(1)

; SPDX-License-Identifier: MIT

# NAME

profring - record, check and export an accelerator's profiling records

# SYNOPSIS

*profring* _COMMAND_ [_OPTION_]...++
*profring* *--help* | *--version*

# DESCRIPTION

libprofring carries profiling records from an accelerator to the host, where
they become a _capture_ file. *profring* makes captures of programs that use the
library, reads them, and inspects streams while they run.

Each record is delivered once or counted as lost, by cause, in the _ledger_ of
its _run_. The ledger gives every run one verdict:

*complete*
	Every record that was produced arrived.

*lossy*
	Some were lost, and the ledger says how many.

*unknown*
	A queue failed, or a total never arrived. A count that is not known is
	*null* in JSON, never zero.

Results go to standard output; messages and progress go to standard error. With
*--json* the output is one JSON document, to which later releases may add keys. No
command overwrites a capture without *--force*. Flags cannot be abbreviated.

A _SIZE_ is in bytes, or takes *K*, *M*, *G* or *T*. These are powers of 1024, also
when written as *k*, *KB* or *KiB*. A _TIME_ takes *ns*, *us*, *ms*, *s*, *m*, *h* or *d*.
A unit may be spelled out, and may stand apart from its number, in the same argument
or in the next: *4 KiB*, *10 minutes*. A time may have several parts, as *1h30m* has.
Where both would do, *10m* is a time and *10M* is a size.

A device is *embedded*, which needs no module and no privilege, a path such as
_/dev/prof1_, or a PCI address. The default is _/dev/prof0_ if that exists, else
*embedded*. A device that is named but missing is an error.

# COMMANDS

## record

@help profring record

With *--nvtx* or *--openmp* the program needs no change: its runtime loads an
adapter from the folder _profring_ beside the library. *--openmp* runs a program
that was built by gcc on libomp.

With *--rotate*, every stream writes its segments into the one folder. The commands
that read captures take such a folder, even while it is written, and *-* for
standard input.

## ctl

@help profring ctl

It reaches processes of your own, or as root any, that run under *profring record*
or with *PROFRING_STANDBY=1*. *start* records the runs that begin from then on. *stop*
gives open runs 5 seconds to end. *rotate* begins a folder's next segment, or with
*-o* goes on in another file.

## report

@help profring report

## diff

@help profring diff

## export

@help profring export

## salvage

@help profring salvage

## list

@help profring list

## top

@help profring top

## doctor

@help profring doctor

## stages

@help profring stages

## latrec

@help profring latrec

## ab

@help profring ab

## stress

@help profring stress

# ENVIRONMENT

The variables that switch profiling on in a program, which *profring record* sets,
are in *profring*(3).

# FILES

_/dev/profN_
	The module's devices. The packages give them to the group *profring*.

_/dev/profring_
	Reaches orphans when no device is left. It has the same group.

_/sys/fs/bpf/profring_
	The pinned probes and maps of *profring stages*.

# EXIT STATUS

0 when done, 1 on failure, 2 for bad usage, and 3 when a requested check did not
hold. *profring record* passes on the status of its program.

# EXAMPLES

Record a program, require that nothing was lost, and export it for Perfetto:

```
profring record --collect all -o run.profcap -- profring-sample --tiles 12
profring report --check run.profcap
profring export run.profcap --format perfetto -o run.pftrace
```

Check the transport itself, with a link that fails:

```
profring stress --link copy --policy block --fault ack-lost
```

# SEE ALSO

*profring-sample*(1), *profring*(3), *prof*(4), *bpftool*(8)

The manual, which the Debian package keeps in _/usr/share/doc/profring_.
