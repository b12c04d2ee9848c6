/* SPDX-License-Identifier: MIT */
/*
 * QEMU's edu device in a slot of its own, behind the IOMMU. Every selftest has
 * one, unless it asks for other hardware.
 */
#ifndef SUPPORT_CARD_H
#define SUPPORT_CARD_H

#include "numbered.h"

#define CARD "0000:01:00.0"
#define CARD_SYSFS "/sys/bus/pci/devices/" CARD

/* Runs a shell command, and gives its exit status. */
int shell(const char *command);
/* Unloads every module of ours, whatever orphans are left. */
int unload_modules(void);

/* Each returns once the guest has followed. */
int card_plug(void);
int card_unplug(void);
int card_bind(void);
int card_unbind(void);
int card_reset(void);

/* Has a run written: by an example device, or by @writer if it is not null. */
int card_run(struct numbered *numbered, struct numbered_writer *writer,
	     uint64_t run, uint64_t records);

/*
 * Keeps a stream of the card busy while @strike takes the card away. Returns
 * null, or what went wrong.
 */
const char *card_survive(int (*strike)(void));

#endif /* SUPPORT_CARD_H */
