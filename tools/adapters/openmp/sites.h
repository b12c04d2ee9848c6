/* SPDX-License-Identifier: MIT */
/* Names for places in the program, such as "parallel ResizeImage+0x1c3". */
#ifndef PROFRING_ADAPTERS_SITES_H
#define PROFRING_ADAPTERS_SITES_H

#include <stdbool.h>
#include <stdint.h>

/* @runtime is any address in the OpenMP runtime. */
void sites_init(const void *runtime);

/* Forgets the names if code was unloaded. True if any was loaded since last. */
bool sites_refresh(void);

/* @site, or @fallback where the runtime gave none, or one of its own. */
const void *site_or(const void *site, const void *fallback);

/* @construct is a literal. @site is a return address, or null. */
uint32_t site_name(const char *construct, const void *site);

#endif
