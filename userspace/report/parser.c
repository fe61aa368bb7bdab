// SPDX-License-Identifier: GPL-2.0
#include "report/parser.h"

#include <errno.h>
#include <perf/perf_dlfilter.h>
#include <stdlib.h>

#include "report/wire.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

#define FLAG(name) PERF_DLFILTER_FLAG_##name

/* The codes of perf's errors for an OVF packet, and for an AUX record that says TRUNCATED */
enum { PERF_ERROR_OVERFLOW = 7, PERF_ERROR_LOST };

struct known_symbol {
	struct object *object;
	struct function *function;	/* NULL where perf has no name */
	bool cold;
};

union record {
	struct wire_header header;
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
	uint64_t start = 0;

	if (!wire->address)
		return place;
	if (wire->symbol && wire->symbol <= parser->nr_symbols)
		known = parser->symbols[wire->symbol - 1];
	/* perf leaves some PLT entries without a name, and gives others that of _init. */
	if (known.object && object_in_plt(known.object, wire->file_offset)) {
		place.function = functions_unnamed(parser->functions, known.object, 1, ROLE_STUB);
		place.offset = 0;
	} else if (known.function) {
		place.function = known.function;
		place.offset = known.cold ? UINT32_MAX : wire->symbol_offset;
	} else {
		if (known.object)
			start = object_function_start(known.object, wire->file_offset);
		place.function = functions_unnamed(parser->functions, known.object, start,
						   start ? ROLE_PLAIN : ROLE_SHAPELESS);
		place.offset = start ? wire->file_offset - start : UINT32_MAX;
	}
	return place;
}

static enum event_kind kind_of(const struct wire_branch *branch)
{
	if (branch->flags & WIRE_TICK)
		return EVENT_TICK;
	if (!branch->from.address)
		return branch->to.address ? EVENT_RESUME : EVENT_TICK;
	if (branch->flags & FLAG(RETURN))
		return EVENT_RETURN;
	if (branch->flags & FLAG(ASYNC))
		return EVENT_INTERRUPT;
	if (branch->flags & FLAG(CALL))
		return branch->flags & (FLAG(SYSCALLRET) | FLAG(INTERRUPT)) ? EVENT_SYSCALL :
									      EVENT_CALL;
	/* Early releases of perf 6.1 do not mark an interrupt that stops the trace. */
	return branch->to.address ? EVENT_JUMP : EVENT_INTERRUPT;
}

static void read_branch(struct event_parser *parser, const struct wire_branch *branch,
			struct event *event)
{
	*event = (struct event){
		.time = branch->time, .kind = kind_of(branch),
		.pid = branch->pid, .tid = branch->tid, .cpu = branch->cpu,
		.weight = branch->weight, .length = branch->length,
		.stops = (branch->flags & FLAG(TRACE_END)) || !branch->to.address,
		.at_return = branch->flags & WIRE_AT_RETURN,
		.at_jump = branch->flags & WIRE_AT_JUMP,
		.after_call = branch->flags & WIRE_AFTER_CALL,
		.from = find_place(parser, &branch->from), .to = find_place(parser, &branch->to),
	};
	/* Where the function's bounds are not known, the call is all that names it. */
	if (event->kind == EVENT_CALL && event->to.function &&
	    event->to.function->role == ROLE_SHAPELESS)
		event->to.function = functions_unnamed(parser->functions, event->to.function->object,
						       branch->to.file_offset, ROLE_SHAPELESS);
}

/* Its first byte has been read. Returns 1 if it is an event. */
static int read_record(struct event_parser *parser, struct event *event)
{
	static const size_t least[] = { [WIRE_BRANCH] = sizeof(struct wire_branch),
					[WIRE_SYMBOL] = sizeof(struct wire_symbol),
					[WIRE_COMM] = sizeof(struct wire_comm) };
	union record record;
	const struct wire_header *header = &record.header;

	if (!fread_unlocked(record.bytes + 1, sizeof(*header) - 1, 1, parser->input))
		return 0;
	if (header->kind >= ARRAY_SIZE(least) || header->size < least[header->kind] ||
	    header->size > sizeof(record) - 2)
		return fail(EPROTO, "the dlfilter is not of this ptcap; install ptcap again");
	/* If perf died here, its status will say so. */
	if (!fread_unlocked(record.bytes + sizeof(*header), header->size - sizeof(*header), 1,
			    parser->input))
		return 0;

	if (header->kind == WIRE_BRANCH) {
		read_branch(parser, &record.branch, event);
	} else if (header->kind == WIRE_COMM) {
		*event = (struct event){ .kind = EVENT_NAME, .pid = record.comm.pid,
					 .tid = record.comm.tid };
		memcpy(event->comm, record.comm.comm, COMM_LEN - 1);
	} else {
		add_symbol(parser, &record);
	}
	return header->kind != WIRE_SYMBOL;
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

int event_parser_next(struct event_parser *parser, struct event *event)
{
	int first, found = 0;

	while (!found && (first = getc_unlocked(parser->input)) != EOF) {
		if (!first) {
			found = read_record(parser, event);
			continue;
		}
		ungetc(first, parser->input);
		if (getline(&parser->line, &parser->line_size, parser->input) < 0)
			break;
		*event = (struct event){ 0 };
		found = starts_with(parser->line, " instruction trace error") ?
			parse_error(parser->line, event) : parse_sideband(parser->line, event);
	}
	return found;
}

void event_parser_free(struct event_parser *parser)
{
	free(parser->symbols);
	free(parser->line);
}
