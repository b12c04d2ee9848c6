// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <profring/adapter.h>

#include "object.h"
#include "openmp/sites.h"

#define BUCKETS 1021U

/* It is there if the program is in C++. */
extern char *__cxa_demangle(const char *name, char *buffer, size_t *size,
			    int *status) __attribute__((__weak__));

/* Entries are only added, so that readers and fork() need no lock. */
static struct known {
	struct known *next;
	const char *construct;
	const void *site;
	uint64_t name; /* and in the upper half, the unloads that it has seen */
} * buckets[BUCKETS];

static uint32_t loads, unloads;
static struct dl_phdr_info runtime_object;

struct search {
	const void *address;
	struct dl_phdr_info object;
};

static int match(struct dl_phdr_info *object, size_t size, void *arg)
{
	struct search *search = arg;

	search->object = *object;
	return object_holds(object, search->address);
}

void sites_init(const void *runtime)
{
	struct search search = { .address = runtime };

	elf_version(EV_CURRENT);
	/* A program that has the runtime linked in keeps its names. */
	if (dl_iterate_phdr(match, &search) && *search.object.dlpi_name)
		runtime_object = search.object;
}

static int read_counts(struct dl_phdr_info *object, size_t size, void *loaded)
{
	__atomic_store_n(&unloads, object->dlpi_subs, __ATOMIC_RELAXED);
	*(bool *)loaded = loads != (uint32_t)object->dlpi_adds;
	loads = object->dlpi_adds; /* under the loader's lock */
	return 1;
}

bool sites_refresh(void)
{
	bool loaded = false;

	dl_iterate_phdr(read_counts, &loaded);
	return loaded;
}

const void *site_or(const void *site, const void *fallback)
{
	return site && !object_holds(&runtime_object, site) ? site : fallback;
}

/* To be freed. clang gives the same names to what it outlines in every file. */
static char *spell(const char *name, const char *file)
{
	char *text = NULL;
	int status;

	if (*name == '.' && file && *file)
		return asprintf(&text, "%s:%s", file, name) < 0 ? NULL : text;
	if (__cxa_demangle && !strncmp(name, "_Z", 2))
		text = __cxa_demangle(name, NULL, NULL, &status);
	return text ?: strdup(name);
}

/* The function whose code includes @offset, which becomes relative to it. */
static char *find_in_table(Elf *elf, Elf_Scn *table, uintptr_t *offset)
{
	const char *name, *file = NULL;
	Elf_Data *data;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(table, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return NULL;
	data = elf_getdata(table, NULL);
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			file = elf_strptr(elf, header.sh_link, symbol.st_name);
		/* A call can be a function's last instruction. */
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    *offset - 1 - symbol.st_value >= symbol.st_size)
			continue;
		name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name) {
			*offset -= symbol.st_value;
			return spell(name, file);
		}
	}
	return NULL;
}

/* To be freed. Null if the file has no symbol for @offset. */
static char *find_function(const char *path, uintptr_t *offset)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Elf_Scn *section = NULL;
	char *name = NULL;

	while (elf && !name && (section = elf_nextscn(elf, section)))
		name = find_in_table(elf, section, offset);
	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return name;
}

static uint32_t describe(const char *construct, const void *site)
{
	struct search search = { .address = site };
	char *function, *text;
	const char *path;
	uintptr_t offset;
	uint32_t name;

	if (!site || !dl_iterate_phdr(match, &search))
		return prof_span_name(construct);
	path = search.object.dlpi_name;
	offset = (uintptr_t)site - search.object.dlpi_addr;
	function = find_function(*path ? path : "/proc/self/exe", &offset);
	if (asprintf(&text, "%s %s+0x%" PRIxPTR, construct,
		     function ?:
				basename(*path ? path : program_invocation_name),
		     offset) < 0)
		text = NULL;
	name = prof_span_name(text ?: construct);
	free(function);
	free(text);
	return name;
}

/* Threads that race can each add an entry, of which the last serves. */
static struct known *find_or_add(const char *construct, const void *site)
{
	struct known **bucket = &buckets[(uintptr_t)site % BUCKETS];
	struct known *known = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);

	for (; known; known = known->next)
		if (known->site == site && known->construct == construct)
			return known;
	known = malloc(sizeof(*known));
	if (!known)
		return NULL;
	*known = (struct known){ .construct = construct, .site = site };
	while (!__atomic_compare_exchange_n(bucket, &known->next, known, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return known;
}

uint32_t site_name(const char *construct, const void *site)
{
	uint64_t age = __atomic_load_n(&unloads, __ATOMIC_RELAXED);
	int error = errno;
	struct known *known = find_or_add(construct, site);
	uint64_t name =
		known ? __atomic_load_n(&known->name, __ATOMIC_RELAXED) : 0;

	if (!name || name >> 32 != age) {
		name = age << 32 | describe(construct, site);
		if (known)
			__atomic_store_n(&known->name, name, __ATOMIC_RELAXED);
	}
	errno = error;
	return name;
}
