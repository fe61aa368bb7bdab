// SPDX-License-Identifier: GPL-2.0
#include "report/parser.h"

#include <errno.h>
#include <perf/perf_dlfilter.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/wire.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

#define FLAG(name) PERF_DLFILTER_FLAG_##name

/* perf gives these codes to an OVF packet, and to an AUX record that says TRUNCATED. */
enum { PERF_ERROR_OVERFLOW = 7, PERF_ERROR_LOST };

struct known_symbol {
	struct object *object;
	struct function *function;	/* NULL where perf has no name */
	bool cold;
};

struct slot {
	struct place place;
	uint64_t file_offset;
};

union record {
	struct wire_header header;
	struct wire_place place;
	struct wire_branch branch;
	struct wire_symbol symbol;
	struct wire_comm comm;
	char bytes[sizeof(struct wire_symbol) + 2 * WIRE_MAX_TEXT + 4];
};

static void add_symbol(struct event_parser *parser, union record *record)
{
	struct known_symbol *known = ARRAY_APPEND(parser->symbols, parser->nr_symbols);
	const char *path = record->bytes + sizeof(record->symbol), *name;
	struct build_id id = { .size = record->symbol.id_size };

	memset(record->bytes + record->header.size, 0, 2);
	name = strchr(path, '\0') + 1;
	memcpy(id.bytes, record->symbol.id, sizeof(id.bytes));
	known->object = functions_object(parser->functions, path, id);
	if (*name)
		known->function = functions_named(parser->functions, known->object, name,
						  &known->cold);
}

static struct place find_place(struct event_parser *parser, const struct wire_place *wire)
{
	struct known_symbol known = { 0 };
	struct place place = { wire->address, NULL, UINT32_MAX };
	const struct symbol *go = NULL;
	uint64_t start = 0;

	if (wire->symbol && wire->symbol <= parser->nr_symbols)
		known = parser->symbols[wire->symbol - 1];
	if (known.object)
		go = symbol_table_at(&known.object->go_functions, wire->file_offset);
	/* perf leaves some PLT entries without a name, and gives others that of _init. */
	if (known.object && object_in_plt(known.object, wire->file_offset)) {
		place.function = functions_unnamed(parser->functions, known.object, 1, ROLE_STUB);
		place.offset = 0;
	} else if (known.function) {
		place.function = known.function;
		place.offset = known.cold ? UINT32_MAX : wire->symbol_offset;
	} else if (go) {
		place.function = functions_named(parser->functions, known.object, go->name, &known.cold);
		place.offset = known.cold ? UINT32_MAX : wire->file_offset - go->address;
	} else {
		if (known.object)
			start = object_function_start(known.object, wire->file_offset);
		place.function = functions_unnamed(parser->functions, known.object, start,
						   start ? ROLE_PLAIN : ROLE_SHAPELESS);
		place.offset = start ? wire->file_offset - start : UINT32_MAX;
	}
	place.function->in_kernel = is_kernel_address(wire->address);
	return place;
}

static struct slot *slot_at(struct event_parser *parser, uint32_t index)
{
	if (!parser->slots)
		parser->slots = xcalloc(WIRE_NR_SLOTS, sizeof(*parser->slots));
	return &parser->slots[index % WIRE_NR_SLOTS];
}

static enum event_kind kind_of(const struct wire_branch *branch)
{
	if (branch->flags & WIRE_TICK)
		return EVENT_TICK;
	if (!branch->from)
		return branch->to ? EVENT_RESUME : EVENT_TICK;
	if (branch->flags & FLAG(RETURN))
		return EVENT_RETURN;
	if (branch->flags & FLAG(ASYNC))
		return EVENT_INTERRUPT;
	if (branch->flags & FLAG(CALL))
		return branch->flags & (FLAG(SYSCALLRET) | FLAG(INTERRUPT)) ? EVENT_SYSCALL :
									      EVENT_CALL;
	/* Early releases of perf 6.1 do not mark an interrupt that stops the trace. */
	return branch->to ? EVENT_JUMP : EVENT_INTERRUPT;
}

static void read_branch(struct event_parser *parser, const struct wire_branch *branch,
			struct event *event)
{
	const struct slot *to = slot_at(parser, branch->to);

	*event = (struct event){
		.time = branch->time, .kind = kind_of(branch),
		.pid = branch->pid, .tid = branch->tid, .cpu = branch->cpu,
		.weight = branch->weight, .length = branch->length,
		.stops = (branch->flags & FLAG(TRACE_END)) || !branch->to,
		.at_return = branch->flags & WIRE_AT_RETURN,
		.at_jump = branch->flags & WIRE_AT_JUMP,
		.after_call = branch->flags & WIRE_AFTER_CALL,
		.from = slot_at(parser, branch->from)->place, .to = to->place,
	};
	/* Where the function's bounds are not known, the call is all that names it. */
	if (event->kind == EVENT_CALL && event->to.function &&
	    event->to.function->role == ROLE_SHAPELESS)
		event->to.function = functions_unnamed(parser->functions, event->to.function->object,
						       to->file_offset, ROLE_SHAPELESS);
}

/* Whether @size bytes are at parser->next. If perf died before, its status will say so. */
static bool have(struct event_parser *parser, size_t size)
{
	while (parser->left < size) {
		ssize_t got;

		if (parser->left)
			memmove(parser->buffer, parser->next, parser->left);
		parser->next = parser->buffer;
		got = TEMP_FAILURE_RETRY(read(parser->input, parser->buffer + parser->left,
					      sizeof(parser->buffer) - parser->left));
		if (got <= 0)
			return false;
		parser->left += got;
	}
	return true;
}

static void skip(struct event_parser *parser, size_t size)
{
	parser->next += size;
	parser->left -= size;
}

/* Returns 1 if it is an event. */
static int read_record(struct event_parser *parser, struct event *event)
{
	static const size_t least[] = { [WIRE_BRANCH] = sizeof(struct wire_branch),
					[WIRE_PLACE] = sizeof(struct wire_place),
					[WIRE_SYMBOL] = sizeof(struct wire_symbol),
					[WIRE_COMM] = sizeof(struct wire_comm) };
	struct wire_header header;
	union record record;

	memcpy(&header, parser->next, sizeof(header));
	if (header.kind >= ARRAY_SIZE(least) || header.size < least[header.kind] ||
	    header.size > sizeof(record) - 2)
		return fail(EPROTO, "the dlfilter is not of this ptcap; install ptcap again");
	if (!have(parser, header.size)) {
		skip(parser, parser->left);
		return 0;
	}
	/* Nearly all are branches, and a copy of a known size needs no call. */
	if (header.kind == WIRE_BRANCH)
		memcpy(&record.branch, parser->next, sizeof(record.branch));
	else
		memcpy(&record, parser->next, header.size);
	skip(parser, header.size);

	if (header.kind == WIRE_BRANCH) {
		read_branch(parser, &record.branch, event);
	} else if (header.kind == WIRE_PLACE) {
		*slot_at(parser, record.place.slot) = (struct slot){
			find_place(parser, &record.place), record.place.file_offset };
	} else if (header.kind == WIRE_COMM) {
		*event = (struct event){ .kind = EVENT_NAME, .pid = record.comm.pid,
					 .tid = record.comm.tid };
		memcpy(event->comm, record.comm.comm, COMM_LEN - 1);
	} else {
		add_symbol(parser, &record);
	}
	return header.kind == WIRE_BRANCH || header.kind == WIRE_COMM;
}

/* The number after the next @key, or -1. *@text moves past it. */
static int64_t take(const char **text, const char *key)
{
	const char *at = strstr(*text, key);

	return at ? strtoll(at + strlen(key), (char **)text, 10) : -1;
}

static uint64_t take_time(const char **text, const char *key)
{
	uint64_t seconds = take(text, key);

	return seconds * NS_PER_SECOND + (**text == '.' ? take(text, ".") : 0);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* " instruction trace error type 1 time 1.5 cpu 0 pid 7 tid 7 ip 0x40 code 5: Failed to..." */
static bool parse_error(const char *text, struct event *event)
{
	int code;

	event->time = take_time(&text, " time ");
	event->cpu = take(&text, " cpu ");
	event->pid = take(&text, " pid ");
	event->tid = take(&text, " tid ");
	code = take(&text, " code ");
	event->kind = code == PERF_ERROR_OVERFLOW || code == PERF_ERROR_LOST ? EVENT_OVERFLOW :
									       EVENT_ERROR;
	return code >= 0;
}

/* "7/7 [000] 1.5: PERF_RECORD_SWITCH OUT preempt". A per-thread trace may have no CPU. */
static bool parse_sideband(const char *text, struct event *event)
{
	const char *record = strstr(text, ": PERF_RECORD_");

	if (!record)
		return false;
	event->pid = take(&text, "");
	event->tid = take(&text, "/");
	event->cpu = text[strspn(text, " ")] == '[' ? take(&text, "[") : -1;
	event->time = take_time(&text, " ");
	record += strlen(": PERF_RECORD_");
	if (starts_with(record, "SWITCH"))
		event->kind = strstr(record, " OUT preempt") ? EVENT_PREEMPT :
			      strstr(record, " OUT") ? EVENT_SLEEP : EVENT_WAKE;
	else if (starts_with(record, "COMM exec"))
		event->kind = EVENT_EXEC;
	else if (starts_with(record, "EXIT"))
		event->kind = EVENT_EXIT;
	else
		return false;
	return true;
}

/* Returns 1 if it is an event. What does not fit in the buffer is taken for another line. */
static int read_line(struct event_parser *parser, struct event *event)
{
	char *line, *end;

	while (!(end = memchr(parser->next, '\n', parser->left)) && have(parser, parser->left + 1))
		;
	line = parser->next;
	end = end ?: line + parser->left - 1;
	*end = '\0';
	skip(parser, end + 1 - line);
	*event = (struct event){ 0 };
	return starts_with(line, " instruction trace error") ? parse_error(line, event) :
							       parse_sideband(line, event);
}

int event_parser_next(struct event_parser *parser, struct event *event)
{
	int found = 0;

	while (!found && have(parser, sizeof(struct wire_header)))
		found = *parser->next ? read_line(parser, event) : read_record(parser, event);
	return found;
}

void event_parser_free(struct event_parser *parser)
{
	free(parser->slots);
	free(parser->symbols);
}
