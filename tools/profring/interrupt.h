/* SPDX-License-Identifier: MIT */
/* Lets a program that records close its capture when it is told to end. */
#ifndef PROFRING_INTERRUPT_H
#define PROFRING_INTERRUPT_H

#include <stdatomic.h>

/* The signal that has come, or 0. */
extern atomic_int interruption;

/* Leaves alone a signal that is ignored or handled. A second one kills. */
void catch_interruptions(void);

#endif
