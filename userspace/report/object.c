// SPDX-License-Identifier: GPL-2.0
#include "report/object.h"

#include <dwarf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "report/debug_extras.h"
#include "symbols/go.h"
#include "util/array.h"
#include "util/door.h"

/* The one form of .eh_frame_hdr that linkers write. Addresses count from its first byte. */
struct unwind_index {
	uint8_t version, pointer_encoding, count_encoding, table_encoding;
	int32_t pointer;
	uint32_t count;
	struct {
		int32_t start, description;
	} table[];
};

/* strip(1) leaves this table, which has every function in order of address. */
static void read_starts(struct object *object, const struct binary *binary, Elf_Scn *section,
			uint64_t address)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	const struct unwind_index *index = data ? data->d_buf : NULL;

	if (!index || data->d_size < sizeof(*index) || index->version != 1 ||
	    index->count_encoding != DW_EH_PE_udata4 ||
	    index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    index->count > (data->d_size - sizeof(*index)) / sizeof(index->table[0]))
		return;
	for (uint32_t i = 0; i < index->count; i++) {
		uint64_t offset = binary_offset_of(binary, address + index->table[i].start, PF_X);

		if (offset)
			*ARRAY_APPEND(object->starts, object->nr_starts) = offset;
	}
}

static void read_sections(struct object *object, const struct binary *binary)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
				   elf_strptr(binary->elf, names, header.sh_name) : NULL;

		if (name && !strcmp(name, ".eh_frame_hdr"))
			read_starts(object, binary, section, header.sh_addr);
		if (!name || strncmp(name, ".plt", strlen(".plt")) != 0)
			continue;
		/* .plt, .plt.got and .plt.sec follow one another, with only padding between. */
		if (!object->plt_end)
			object->plt_start = object->plt_end = header.sh_offset;
		if (header.sh_offset - object->plt_end <= header.sh_addralign)
			object->plt_end = header.sh_offset + header.sh_size;
	}
}

static struct binary *open_binary(const struct object *object, const struct cache *cache)
{
	struct binary *binary;
	int fd;

	if (cache && object->id.size && !cache_open_binary(cache, object->id, object->path, &binary))
		return binary;
	fd = door_open(NULL, object->path, DOOR_BINARY);
	if (fd < 0)
		return NULL;
	if (object->id.size && !build_id_equal(object->id, build_id_of_file(fd))) {
		close(fd);
		return NULL;
	}
	return binary_open(fd, NULL, object->path, &binary) ? NULL : binary;
}

static void add_all(struct symbol_table *table, const struct symbol_table *from)
{
	for (const struct symbol *symbol = from->symbols; symbol < from->symbols + from->count;
	     symbol++) {
		struct symbol *copy = symbol_table_add(table, symbol->name, strlen(symbol->name));
		char *name = copy->name;

		*copy = *symbol;
		copy->name = name;
	}
}

struct object *object_open(const char *path, struct build_id id, const struct cache *cache)
{
	struct object *object = xcalloc(1, sizeof(*object));
	struct binary *binary, *fetched;

	object->path = xstrdup(path);
	object->id = id;
	object->is_loader = !fnmatch("ld-*.so*", lbasename(path), 0);
	object->is_generated = !fnmatch("/ptcap-jit/*", path, 0);
	if (!fnmatch("/tmp/perf-*.map", path, 0) || !fnmatch("/memfd:*", path, 0))
		object->state = OBJECT_ANONYMOUS;
	/* Where the file names its vDSO's build, perf looks for it only in the cache. */
	if (!strcmp(path, VDSO) && id.size && !(cache && cache_has_vdso(cache, id)))
		object->state = OBJECT_MISSING;
	/* The vDSO and the kernel have names in brackets, and only perf reads them. */
	if (path[0] != '/' || (object->state == OBJECT_ANONYMOUS && !id.size))
		return object;

	binary = open_binary(object, cache);
	if (!binary) {
		object->state = OBJECT_MISSING;
		return object;
	}
	object->state = OBJECT_FOUND;
	/* A report may take minutes, in which a build or an upgrade can truncate the file. */
	binary->copies_dwarf = true;
	fetched = binary_is_go(binary) || binary_dwarf(binary) ? NULL : debug_extras_fetch(binary, id);
	if (fetched) {
		binary_close(binary);
		binary = fetched;
		add_all(&object->unlisted, binary_symbols(binary));
	}
	read_sections(object, binary);
	go_read_functions(binary, &object->unlisted);
	debug_extras_read_symbols(binary, &object->unlisted);
	symbol_table_sort(&object->unlisted);
	object->binary = binary;
	return object;
}

void object_close(struct object *object)
{
	debug_info_close(object->debug_info);
	if (object->binary)
		binary_close(object->binary);
	symbol_table_free(&object->unlisted);
	free(object->starts);
	free(object->path);
	free(object);
}

bool object_in_plt(const struct object *object, uint64_t offset)
{
	return offset >= object->plt_start && offset < object->plt_end;
}

uint64_t object_function_start(const struct object *object, uint64_t offset)
{
	size_t after = BISECT(i, object->nr_starts, object->starts[i] <= offset);

	return after ? object->starts[after - 1] : 0;
}

const char *object_name_at(struct object *object, uint64_t offset)
{
	const struct symbol *symbol;

	if (!object->binary)
		return NULL;
	symbol = symbol_table_at(binary_symbols(object->binary), offset);
	return symbol && symbol->address == offset ? symbol->name : NULL;
}

uint64_t object_called_before(const struct object *object, uint64_t offset)
{
	const struct binary *binary = object->binary;
	unsigned char call[5];
	int32_t distance;

	if (!binary || offset < sizeof(call) ||
	    pread(binary->fd, call, sizeof(call), offset - sizeof(call)) != sizeof(call) ||
	    call[0] != 0xe8)
		return 0;
	memcpy(&distance, call + 1, sizeof(distance));
	return offset + distance < (uint64_t)binary->stat.st_size ? offset + distance : 0;
}

struct debug_info *object_debug_info(struct object *object)
{
	if (!object->debug_info_read && object->binary)
		object->debug_info = debug_info_open(object->binary);
	object->debug_info_read = true;
	return object->debug_info;
}
