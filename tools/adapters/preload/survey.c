// SPDX-License-Identifier: MIT
/* Finds what the process wants of libgomp, and whether libomp can stand in. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "preload/preload.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof(*(a)))

#define MAX_IMPORTS 512U /* more than the two runtimes have in common */
#define VERSION_INDEX 0x7fff

/* libomp has these, but aborts in them for a scan or a conditional lastprivate. */
static const char *const unsafe[] = {
	"GOMP_loop_start",	    "GOMP_loop_ull_start",
	"GOMP_loop_ordered_start",  "GOMP_loop_ull_ordered_start",
	"GOMP_loop_doacross_start", "GOMP_loop_ull_doacross_start",
	"GOMP_sections2_start",
};

/* Copies, as the loader cannot be asked about them while it lists its objects. */
struct imports {
	struct runtime_survey *survey;
	unsigned int count;
	struct import {
		char name[IMPORT_SIZE];
		char version[24];
	} list[MAX_IMPORTS];
};

/* The tables of one object's dynamic section. */
struct tables {
	const char *strings;
	const Elf64_Sym *symbols;
	const Elf64_Versym *versions;
	const Elf64_Verneed *needs;
};

bool file_is(const char *path, const char *prefix)
{
	return !strncmp(basename(path), prefix, strlen(prefix));
}

static uintptr_t value_of(const Elf64_Dyn *entry, Elf64_Sxword tag)
{
	while (entry->d_tag != DT_NULL && entry->d_tag != tag)
		entry++;
	return entry->d_tag ? entry->d_un.d_val : 0;
}

/* The loader has relocated some of these entries, and not others. */
static const void *table_of(const struct dl_phdr_info *object,
			    const Elf64_Dyn *dynamic, Elf64_Sxword tag)
{
	uintptr_t at = value_of(dynamic, tag);

	return (void *)(at && at < object->dlpi_addr ? at + object->dlpi_addr :
						       at);
}

static const void *after(const void *entry, size_t offset)
{
	return offset ? (const char *)entry + offset : NULL;
}

static const Elf64_Verneed *need_of_libgomp(const struct tables *tables)
{
	const Elf64_Verneed *need = tables->needs;

	while (need && !file_is(tables->strings + need->vn_file, "libgomp"))
		need = after(need, need->vn_next);
	return need;
}

static void add_import(struct imports *imports, const char *name,
		       const char *version)
{
	struct import import = { 0 };

	strncpy(import.name, name, sizeof(import.name) - 1);
	strncpy(import.version, version, sizeof(import.version) - 1);
	for (unsigned int i = 0; i < imports->count; i++)
		if (!memcmp(&imports->list[i], &import, sizeof(import)))
			return;
	if (imports->count < MAX_IMPORTS)
		imports->list[imports->count++] = import;
}

static void add_relocated(struct imports *imports, const struct tables *tables,
			  const Elf64_Rela *relocations, size_t size)
{
	const Elf64_Verneed *need = need_of_libgomp(tables);
	const char *strings = tables->strings;

	for (size_t i = 0; need && i < size / sizeof(*relocations); i++) {
		size_t symbol = ELF64_R_SYM(relocations[i].r_info);
		const Elf64_Vernaux *version = after(need, need->vn_aux);

		while (version &&
		       version->vna_other !=
			       (tables->versions[symbol] & VERSION_INDEX))
			version = after(version, version->vna_next);
		if (version)
			add_import(imports,
				   strings + tables->symbols[symbol].st_name,
				   strings + version->vna_name);
	}
}

static void add_object(struct imports *imports,
		       const struct dl_phdr_info *object,
		       const Elf64_Dyn *dynamic)
{
	const struct tables tables = {
		.strings = table_of(object, dynamic, DT_STRTAB),
		.symbols = table_of(object, dynamic, DT_SYMTAB),
		.versions = table_of(object, dynamic, DT_VERSYM),
		.needs = table_of(object, dynamic, DT_VERNEED),
	};

	if (!tables.strings || !tables.symbols || !tables.versions)
		return;
	add_relocated(imports, &tables, table_of(object, dynamic, DT_JMPREL),
		      value_of(dynamic, DT_PLTRELSZ));
	add_relocated(imports, &tables, table_of(object, dynamic, DT_RELA),
		      value_of(dynamic, DT_RELASZ));
}

static int visit(struct dl_phdr_info *object, size_t size, void *arg)
{
	const char *path = object->dlpi_name;
	struct imports *imports = arg;

	if ((file_is(path, "libomp.") || file_is(path, "libomp-") ||
	     file_is(path, "libiomp")) &&
	    !file_is(path, PRELOAD_RUNTIME))
		imports->survey->other_libomp = true;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			add_object(imports, object,
				   (void *)(object->dlpi_addr +
					    object->dlpi_phdr[i].p_vaddr));
	return 0;
}

static bool is_served(const struct import *import)
{
	Dl_info found;

	for (size_t i = 0; i < ARRAY_SIZE(unsafe); i++)
		if (!strcmp(import->name, unsafe[i]))
			return false;
	return dladdr(dlvsym(RTLD_NEXT, import->name, import->version),
		      &found) &&
	       !file_is(found.dli_fname, "libgomp");
}

/* For one thread at a time. */
void profring_survey_runtimes(struct runtime_survey *survey)
{
	static struct imports imports;

	*survey = (struct runtime_survey){ 0 };
	imports.survey = survey;
	imports.count = 0;
	dl_iterate_phdr(visit, &imports);
	survey->libgomp = imports.count;
	for (unsigned int i = 0; i < imports.count && !*survey->unserved; i++)
		if (!is_served(&imports.list[i]))
			strcpy(survey->unserved, imports.list[i].name);
}
