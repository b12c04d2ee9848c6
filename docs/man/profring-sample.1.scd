profring-sample(1)

; SPDX-License-Identifier: MIT

# NAME

profring-sample - a small task runtime that profiles itself with profring

# SYNOPSIS

*profring-sample* [_OPTION_]...

# DESCRIPTION

*profring-sample* computes a tiled Cholesky factorisation, checks the residual,
and records its work through libprofring. Worker threads play the cores that
write records, and scheduler threads the queues that publish them. Its tasks are
named *potrf*, *trsm*, *syrk* and *gemm*.

Use it to check an installation or to get a capture to explore. Its source uses
the public API alone, and is meant to be copied from.

# OPTIONS

@help profring-sample

Sizes, times and devices are written as in *profring*(1).

# ENVIRONMENT

As for any program that uses the library; see *profring*(3).

# EXIT STATUS

0 if the factor is right, 1 if the run failed, 2 for bad usage, and 3 if the
factor is wrong.

# EXAMPLES

Record with every collector, and read the result:

```
profring-sample --tiles 12 --collect all -o sample.profcap
profring report sample.profcap
```

Slow one task down, and let the report find it:

```
profring-sample --plant-slow 40 --collect timeline,deps -o slow.profcap
profring report slow.profcap --html slow.html
```

# SEE ALSO

*profring*(1), *profring*(3)
