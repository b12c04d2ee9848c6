/* SPDX-License-Identifier: MIT */
/* What an adapter saw and could not record. */
#ifndef PROFRING_ADAPTERS_NOTICE_H
#define PROFRING_ADAPTERS_NOTICE_H

#include <stdbool.h>

#define EXPORTED __attribute__((__visibility__("default")))

/* Says @text on standard error and in the capture, unless it has been @said. */
void notice(bool *said, const char *text);

#define notice_once(text)            \
	do {                         \
		static bool said;    \
		notice(&said, text); \
	} while (0)

#endif
