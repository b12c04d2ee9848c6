// SPDX-License-Identifier: MIT
/*
 * The library that NVTX loads by NVTX_INJECTION64_PATH. A domain is a category
 * of spans. Its handle, like a registered string's, is the number of its name.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <profring/adapter.h>

#include "notice.h"
#include "nvtx/wide.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof(*(a)))

#define OPEN_DOMAINS 32U /* in which one thread's levels are known at once */
#define NO_RANGE (-1)

/* The domains in which this thread has pushed ranges. */
static __thread struct {
	uint32_t count;
	uint32_t untracked; /* ranges, in further domains */
	struct stack {
		uint32_t domain;
		int depth;
	} stacks[OPEN_DOMAINS];
} pushed;

static uint32_t number_of(const void *handle)
{
	return (uintptr_t)handle;
}

static void *handle_of(uint32_t number)
{
	return (void *)(uintptr_t)number;
}

static uint32_t wide_name(const wchar_t *text)
{
	char *narrow = wide_to_utf8(text);
	uint32_t name = prof_span_name(narrow);

	free(narrow);
	return name;
}

static void saw_category(void)
{
	notice_once("NVTX categories are not recorded");
}

static uint32_t name_in(const nvtxEventAttributes_t *event)
{
	if (!event || event->size < offsetof(nvtxEventAttributes_t, message) +
					    sizeof(event->message))
		return prof_span_name(NULL);
	if (event->category)
		saw_category();
	if (event->payloadType != NVTX_PAYLOAD_UNKNOWN)
		notice_once("NVTX payloads are not recorded");
	switch (event->messageType) {
	case NVTX_MESSAGE_TYPE_ASCII:
		return prof_span_name(event->message.ascii);
	case NVTX_MESSAGE_TYPE_UNICODE:
		return wide_name(event->message.unicode);
	case NVTX_MESSAGE_TYPE_REGISTERED:
		return number_of(event->message.registered) ?:
			       prof_span_name(NULL);
	default:
		return prof_span_name(NULL);
	}
}

static uint64_t emit(uint32_t type, nvtxDomainHandle_t domain, uint32_t name)
{
	struct prof_span_event event = { .type = type,
					 .name = name,
					 .category = number_of(domain) };

	prof_span_emit(&event);
	return event.value;
}

static struct stack *find_stack(nvtxDomainHandle_t domain)
{
	for (uint32_t i = 0; i < pushed.count; i++)
		if (pushed.stacks[i].domain == number_of(domain))
			return &pushed.stacks[i];
	return NULL;
}

static int push(nvtxDomainHandle_t domain, uint32_t name)
{
	struct stack *stack = find_stack(domain);

	emit(PROF_SPAN_BEGIN, domain, name);
	if (stack)
		return stack->depth++;
	if (pushed.count == OPEN_DOMAINS || pushed.untracked) {
		pushed.untracked++;
		return NVTX_NO_PUSH_POP_TRACKING;
	}
	pushed.stacks[pushed.count++] = (struct stack){ number_of(domain), 1 };
	return 0;
}

static int domain_pop(nvtxDomainHandle_t domain)
{
	struct stack *stack = find_stack(domain);
	int level;

	if (!stack && !pushed.untracked) {
		notice_once("an NVTX range was popped that had not been pushed");
		return NO_RANGE;
	}
	emit(PROF_SPAN_END, domain, 0);
	if (!stack) {
		pushed.untracked--;
		return NVTX_NO_PUSH_POP_TRACKING;
	}
	level = --stack->depth;
	if (!level)
		*stack = pushed.stacks[--pushed.count];
	return level;
}

static int pop(void)
{
	return domain_pop(NULL);
}

static void mark(nvtxDomainHandle_t domain, uint32_t name)
{
	emit(PROF_SPAN_INSTANT, domain, name);
}

static nvtxRangeId_t start(nvtxDomainHandle_t domain, uint32_t name)
{
	return emit(PROF_SPAN_ASYNC_BEGIN, domain, name);
}

static void domain_end(nvtxDomainHandle_t domain, nvtxRangeId_t range)
{
	prof_async_end(range);
}

/* NVTX has four ways to give @call its name. */
#define NAMED_FORMS(type, call)                                       \
	static type call##_narrow(const char *text)                   \
	{                                                             \
		return call(NULL, prof_span_name(text));              \
	}                                                             \
	static type call##_wide(const wchar_t *text)                  \
	{                                                             \
		return call(NULL, wide_name(text));                   \
	}                                                             \
	static type call##_event(const nvtxEventAttributes_t *event)  \
	{                                                             \
		return call(NULL, name_in(event));                    \
	}                                                             \
	static type domain_##call(nvtxDomainHandle_t domain,          \
				  const nvtxEventAttributes_t *event) \
	{                                                             \
		return call(domain, name_in(event));                  \
	}

NAMED_FORMS(void, mark)
NAMED_FORMS(nvtxRangeId_t, start)
NAMED_FORMS(int, push)

static nvtxDomainHandle_t create_narrow(const char *text)
{
	return handle_of(prof_span_name(text));
}

static nvtxDomainHandle_t create_wide(const wchar_t *text)
{
	return handle_of(wide_name(text));
}

static nvtxStringHandle_t register_narrow(nvtxDomainHandle_t domain,
					  const char *text)
{
	return handle_of(prof_span_name(text));
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain,
					const wchar_t *text)
{
	return handle_of(wide_name(text));
}

/* NVTX asks for the kernel's id, but many programs pass pthread_self(). */
static void name_thread_narrow(uint32_t thread, const char *text)
{
	struct prof_span_event event = { .type = PROF_SPAN_THREAD_NAME,
					 .thread = thread };
	int error = errno;

	if (!text || !*text || !prof_spans_on(1))
		return;
	if (thread == (uint32_t)gettid() ||
	    thread == (uint32_t)pthread_self()) {
		prof_thread_name(text);
	} else if (tgkill(getpid(), thread, 0)) {
		notice_once("an NVTX thread name is not recorded: its id is of no thread of the process");
	} else {
		event.name = prof_span_name(text);
		prof_span_emit(&event);
	}
	errno = error;
}

static void name_thread_wide(uint32_t thread, const wchar_t *text)
{
	char *narrow = wide_to_utf8(text);

	name_thread_narrow(thread, narrow);
	free(narrow);
}

/* These stand for calls with any arguments. A null handle is what no tool gives. */
static void *saw_resource(void)
{
	notice_once("NVTX names of resources, such as CUDA streams, are not recorded");
	return NULL;
}

static void *saw_sync_object(void)
{
	notice_once("NVTX synchronization objects are not recorded");
	return NULL;
}

#define CORE(id, call) [NVTX_CBID_CORE_##id] = (NvtxFunctionPointer)(call)
#define CORE2(id, call) \
	[NVTX_CBID_CORE2_Domain##id] = (NvtxFunctionPointer)(call)

static const NvtxFunctionPointer core[] = {
	CORE(MarkEx, mark_event),
	CORE(MarkA, mark_narrow),
	CORE(MarkW, mark_wide),
	CORE(RangeStartEx, start_event),
	CORE(RangeStartA, start_narrow),
	CORE(RangeStartW, start_wide),
	CORE(RangeEnd, prof_async_end),
	CORE(RangePushEx, push_event),
	CORE(RangePushA, push_narrow),
	CORE(RangePushW, push_wide),
	CORE(RangePop, pop),
	CORE(NameCategoryA, saw_category),
	CORE(NameCategoryW, saw_category),
	CORE(NameOsThreadA, name_thread_narrow),
	CORE(NameOsThreadW, name_thread_wide),
};

static const NvtxFunctionPointer core2[] = {
	CORE2(MarkEx, domain_mark),
	CORE2(RangeStartEx, domain_start),
	CORE2(RangeEnd, domain_end),
	CORE2(RangePushEx, domain_push),
	CORE2(RangePop, domain_pop),
	CORE2(ResourceCreate, saw_resource),
	CORE2(NameCategoryA, saw_category),
	CORE2(NameCategoryW, saw_category),
	CORE2(RegisterStringA, register_narrow),
	CORE2(RegisterStringW, register_wide),
	CORE2(CreateA, create_narrow),
	CORE2(CreateW, create_wide),
};

static const struct module {
	NvtxCallbackModule id;
	unsigned int count;
	const NvtxFunctionPointer *calls;
	void *(*every_call)(void);
} modules[] = {
	{ NVTX_CB_MODULE_CORE, ARRAY_SIZE(core), core, NULL },
	{ NVTX_CB_MODULE_CORE2, ARRAY_SIZE(core2), core2, NULL },
	{ NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_SIZE, NULL, saw_resource },
	{ NVTX_CB_MODULE_CUDART, NVTX_CBID_CUDART_SIZE, NULL, saw_resource },
	{ NVTX_CB_MODULE_OPENCL, NVTX_CBID_OPENCL_SIZE, NULL, saw_resource },
	{ NVTX_CB_MODULE_SYNC, NVTX_CBID_SYNC_SIZE, NULL, saw_sync_object },
};

static void attach(const NvtxExportTableCallbacks *nvtx,
		   const struct module *module)
{
	NvtxFunctionTable slots;
	unsigned int count;

	if (!nvtx->GetModuleFunctionTable(module->id, &slots, &count))
		return;
	for (unsigned int i = 0; i < count && i < module->count; i++) {
		NvtxFunctionPointer call =
			module->calls ? module->calls[i] :
					(NvtxFunctionPointer)module->every_call;

		if (slots[i] && call)
			*slots[i] = call;
	}
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
EXPORTED int InitializeInjectionNvtxExtension(void *extension);

/* Each part of a program has its own copy of NVTX, and calls this for it. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
	const NvtxExportTableCallbacks *nvtx = get_table(NVTX_ETID_CALLBACKS);

	if (!nvtx)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		attach(nvtx, &modules[i]);
	return 1;
}

/* NVTX turns the calls that are left unset into nothing. */
int InitializeInjectionNvtxExtension(void *extension)
{
	notice_once("NVTX's extensions for payloads, counters and memory are not recorded");
	return 1;
}
