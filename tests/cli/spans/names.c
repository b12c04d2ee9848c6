// SPDX-License-Identifier: MIT
/* Built as C and as C++, and as a plugin: only a true literal may be cached. */
#include <string.h>

#include <profring/spans.h>

static char changing[8];
static int calls;

static inline __attribute__((__always_inline__)) void through(const char *name)
{
	PROF_SPAN(name);
}

static void once(const char *text)
{
	strcpy(changing, text);
	prof_span_begin(changing);
	prof_span_end();
}

static const char *counted(void)
{
	calls++;
	return "counted";
}

#ifdef __cplusplus
static void thrown(void)
{
	try {
		PROF_SPAN("thrown");
		throw 1;
	} catch (int) {
	}
}
#else
static void thrown(void)
{
	(prof_span_begin)("thrown");
	(prof_span_end)();
}
#endif

int main(void)
{
	through("a");
	through("b");
	once("c");
	once("d");
	thrown();
	{
		PROF_SPAN(counted());
	}
	return calls != 1;
}
