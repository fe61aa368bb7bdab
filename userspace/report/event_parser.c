// SPDX-License-Identifier: GPL-2.0
#include "report/event_parser.h"

#include <errno.h>
#include <inttypes.h>
#include <perf/perf_dlfilter.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/wire.h"
#include "util/array.h"
#include "util/error.h"
#include "util/numbers.h"

#define FLAG(name) PERF_DLFILTER_FLAG_##name
#define MAX_QUOTED	200
#define TICK_POINTS	5

/* perf gives these codes to an OVF packet, and to an AUX record that says TRUNCATED. */
enum { PERF_ERROR_OVERFLOW = 7, PERF_ERROR_LOST };

/* A symbol as perf names it. Its function is looked up when the first place in it arrives. */
struct known_symbol {
	struct object *object;
	char *name;			/* NULL where perf has none */
	struct function *function;
	bool cold;
};

struct slot {
	struct place place;
	uint64_t file_offset;
	uint32_t cold_symbol;		/* the number of its symbol, if that is a cold part */
};

struct event_parser {
	int input;
	struct call_log *calls;
	struct known_symbol *symbols;
	size_t nr_symbols;
	struct slot slots[WIRE_NR_SLOTS];
	char buffer[1 << 16], *next;
	size_t left;			/* the bytes from @next on */
	unsigned int nr_ticks;
	char *first_odd_line;
	uint64_t nr_odd_lines;
};

union record {
	struct wire_header header;
	struct wire_place place;
	struct wire_branch branch;
	struct wire_symbol symbol;
	struct wire_comm comm;
	char bytes[sizeof(struct wire_symbol) + 2 * WIRE_MAX_TEXT + 4];
};

struct event_parser *event_parser_new(int input, struct call_log *calls)
{
	struct event_parser *parser = xcalloc(1, sizeof(*parser));

	parser->input = input;
	parser->calls = calls;
	return parser;
}

static void add_symbol(struct event_parser *parser, union record *record)
{
	struct known_symbol *known = ARRAY_APPEND(parser->symbols, parser->nr_symbols);
	const char *path = record->bytes + sizeof(record->symbol), *name;
	struct build_id id = { .size = record->symbol.id_size };

	memset(record->bytes + record->header.size, 0, 2);
	name = strchr(path, '\0') + 1;
	memcpy(id.bytes, record->symbol.id, sizeof(id.bytes));
	known->object = functions_object(&parser->calls->functions, path, id);
	known->name = *name ? xstrdup(name) : NULL;
}

static struct place place_in_symbol(struct functions *functions, struct known_symbol *known,
				    const struct wire_place *wire)
{
	if (!known->function) {
		known->function = functions_owner_of(functions, known->object, known->name);
		known->cold = known->function;
	}
	if (!known->function)
		known->function = functions_named(functions, known->object, known->name,
						  wire->file_offset - wire->symbol_offset);
	return (struct place){ .function = known->function,
			       .offset = known->cold ? UINT32_MAX : wire->symbol_offset };
}

static struct place place_in_unlisted(struct functions *functions, struct object *object,
				      const struct symbol *symbol, uint64_t offset)
{
	struct function *owner = functions_owner_of(functions, object, symbol->name);

	if (owner)
		return (struct place){ .function = owner, .offset = UINT32_MAX };
	return (struct place){
		.function = functions_named(functions, object, symbol->name, symbol->address),
		.offset = offset - symbol->address };
}

static struct place place_in_object(struct functions *functions, struct known_symbol *known,
				    const struct wire_place *wire)
{
	struct object *object = known->object;
	const struct symbol *symbol;
	uint64_t start;

	/* perf leaves some PLT entries without a name, and gives others that of _init. */
	if (object_in_plt(object, wire->file_offset))
		return (struct place){ .function = functions_unnamed(functions, object, 1, ROLE_STUB) };
	if (known->name)
		return place_in_symbol(functions, known, wire);
	symbol = symbol_table_at(&object->unlisted, wire->file_offset);
	if (symbol)
		return place_in_unlisted(functions, object, symbol, wire->file_offset);
	start = object_function_start(object, wire->file_offset);
	return (struct place){
		.function = functions_unnamed(functions, object, start,
					      start ? ROLE_PLAIN : ROLE_SHAPELESS),
		.offset = start ? wire->file_offset - start : UINT32_MAX };
}

static struct slot *slot_at(struct event_parser *parser, uint32_t index)
{
	return &parser->slots[index % WIRE_NR_SLOTS];
}

static void add_place(struct event_parser *parser, const struct wire_place *wire)
{
	struct functions *functions = &parser->calls->functions;
	struct slot slot = { .place.offset = UINT32_MAX, .file_offset = wire->file_offset };
	struct object *foreign = NULL;

	if (is_kernel_address(wire->address) && !origins_have_kernel(functions->origins)) {
		foreign = functions_object(functions, "[kernel]", (struct build_id){ 0 });
		foreign->state = OBJECT_FOREIGN;
	}
	if (!foreign && wire->symbol && wire->symbol <= parser->nr_symbols) {
		struct known_symbol *known = &parser->symbols[wire->symbol - 1];

		slot.place = place_in_object(functions, known, wire);
		slot.place.spot = spots_add(&parser->calls->spots, functions, slot.place.function,
					    wire->file_offset);
		slot.cold_symbol = known->cold ? wire->symbol : 0;
	} else {
		slot.place.function = functions_unnamed(functions, foreign, 0, ROLE_SHAPELESS);
	}
	slot.place.address = wire->address;
	slot.place.function->in_kernel = is_kernel_address(wire->address);
	*slot_at(parser, wire->slot) = slot;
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
	/*
	 * Early releases of perf 6.1 do not set the ASYNC flag on an
	 * interrupt that stops the trace.
	 */
	if (!branch->to && (branch->flags & FLAG(TRACE_END)))
		return EVENT_INTERRUPT;
	return branch->flags & FLAG(TX_ABORT) ? EVENT_ABORT : EVENT_JUMP;
}

/* Of several functions with one symbol, a cold part belongs to the one that jumps to it. */
static void claim_cold_part(struct event_parser *parser, struct function *from, struct slot *to)
{
	struct function *owner = to->place.function;

	if (from != owner && from->object == owner->object && from->symbol && owner->symbol &&
	    !strcmp(from->symbol, owner->symbol))
		to->place.function = parser->symbols[to->cold_symbol - 1].function = from;
}

/*
 * Note whether the branch proves that its target ran. A direct call from generated code does not:
 * perf reads the target from the saved code, which may have been rewritten after it ran.
 */
static void weigh_evidence(const struct wire_branch *branch, const struct event *event)
{
	const struct object *from = event->from.function ? event->from.function->object : NULL;
	struct function *to = event->to.function;

	if (from && from->is_generated && (branch->flags & WIRE_DIRECT))
		to->called_by_generated |= to->object && !to->object->is_generated;
	else if (to != event->from.function)
		to->surely_ran = true;
}

/*
 * The time of a tick went to the straight code before its branch, such as a loop's body, and not to
 * the branch's own line. So ticks take turns at a few points in that code.
 */
static uint32_t spot_of_tick(struct event_parser *parser, const struct slot *from, uint16_t length)
{
	struct function *function = from->place.function;
	unsigned int point = parser->nr_ticks++ % TICK_POINTS;

	if (!from->place.spot || length > from->place.offset || length > from->file_offset ||
	    !object_debug_info(function->object))
		return from->place.spot;
	return spots_add(&parser->calls->spots, &parser->calls->functions, function,
			 from->file_offset - length * (2 * point + 1) / (2 * TICK_POINTS));
}

static void read_branch(struct event_parser *parser, const struct wire_branch *branch,
			struct event *event)
{
	const struct slot *from = slot_at(parser, branch->from);
	struct slot *to = slot_at(parser, branch->to);
	enum event_kind kind = kind_of(branch);

	if (to->cold_symbol && kind == EVENT_JUMP && from->place.function)
		claim_cold_part(parser, from->place.function, to);
	*event = (struct event){
		.time = branch->time, .kind = kind,
		.pid = branch->pid, .tid = branch->tid, .cpu = branch->cpu,
		.weight = branch->weight, .length = branch->length, .syscall = branch->syscall,
		.stops = (branch->flags & FLAG(TRACE_END)) || !branch->to,
		.at_return = branch->flags & WIRE_AT_RETURN,
		.at_jump = branch->flags & WIRE_AT_JUMP,
		.after_call = branch->flags & WIRE_AFTER_CALL,
		.after_syscall = branch->flags & WIRE_AFTER_SYSCALL,
		.from = from->place, .to = to->place,
	};
	event->wild = kind <= EVENT_JUMP && !(branch->flags & FLAG(TRACE_END)) &&
		      (!event->to.function || !event->to.function->object);
	if (kind == EVENT_TICK)
		event->from.spot = spot_of_tick(parser, from, branch->length);
	if (!event->to.function)
		return;
	/* Where the function's bounds are not known, the call is all that names it. */
	if (kind == EVENT_CALL && event->to.function->role == ROLE_SHAPELESS)
		event->to.function = functions_unnamed(&parser->calls->functions,
						       event->to.function->object, to->file_offset,
						       ROLE_SHAPELESS);
	weigh_evidence(branch, event);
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
		add_place(parser, &record.place);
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

enum line { LINE_ODD, LINE_NEEDLESS, LINE_EVENT };

/* " instruction trace error type 1 time 1.5 cpu 0 pid 7 tid 7 ip 0x40 code 5: Failed to..." */
static enum line parse_error(const char *text, struct event *event)
{
	int code;

	event->time = take_time(&text, " time ");
	event->cpu = take(&text, " cpu ");
	event->pid = take(&text, " pid ");
	event->tid = take(&text, " tid ");
	code = take(&text, " code ");
	event->kind = code == PERF_ERROR_OVERFLOW ? EVENT_OVERFLOW : EVENT_ERROR;
	if (code < 0)
		return LINE_ODD;
	/* The ledger has the record from which perf knows of lost trace. */
	return code == PERF_ERROR_LOST ? LINE_NEEDLESS : LINE_EVENT;
}

/* "7/7 [000] 1.5: PERF_RECORD_SWITCH OUT preempt". A per-thread trace may have no CPU. */
static enum line parse_sideband(const char *text, struct event *event)
{
	const char *record = strstr(text, ": PERF_RECORD_");

	if (!record)
		return text[strspn(text, " ")] ? LINE_ODD : LINE_NEEDLESS;
	event->pid = take(&text, "");
	event->tid = take(&text, "/");
	event->cpu = text[strspn(text, " ")] == '[' ? take(&text, "[") : -1;
	event->time = take_time(&text, " ");
	record += strlen(": PERF_RECORD_");
	if (starts_with(record, "SWITCH") && strstr(record, " OUT")) {
		event->kind = strstr(record, " OUT preempt") ? EVENT_PREEMPT : EVENT_SLEEP;
	} else if (starts_with(record, "SWITCH") && strstr(record, " IN")) {
		event->kind = EVENT_WAKE;
	} else if (starts_with(record, "COMM exec")) {
		event->kind = EVENT_EXEC;
	} else if (starts_with(record, "EXIT")) {
		event->kind = EVENT_EXIT;
	} else if (starts_with(record, "FORK") && event->time) {
		event->kind = EVENT_BIRTH;
		event->pid = take(&record, "(");
		event->tid = take(&record, ":");
	} else {
		return starts_with(record, "COMM") || starts_with(record, "FORK") ? LINE_NEEDLESS :
										    LINE_ODD;
	}
	return LINE_EVENT;
}

/* Returns 1 if it is an event. What does not fit in the buffer is taken for another line. */
static int read_line(struct event_parser *parser, struct event *event)
{
	char *line, *end;
	enum line kind;

	while (!(end = memchr(parser->next, '\n', parser->left)) && have(parser, parser->left + 1))
		;
	line = parser->next;
	end = end ?: line + parser->left - 1;
	*end = '\0';
	skip(parser, end + 1 - line);
	*event = (struct event){ 0 };
	kind = starts_with(line, " instruction trace error") ? parse_error(line, event) :
							       parse_sideband(line, event);
	if (kind == LINE_ODD && !parser->nr_odd_lines++)
		parser->first_odd_line = xstrndup(line, MAX_QUOTED);
	return kind == LINE_EVENT;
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
	if (parser->nr_odd_lines)
		warning("perf printed %" PRIu64 " line%s that ptcap does not understand, so sleeps or "
			"gaps may be missing: '%s'", parser->nr_odd_lines,
			parser->nr_odd_lines == 1 ? "" : "s", parser->first_odd_line);
	for (size_t i = 0; i < parser->nr_symbols; i++)
		free(parser->symbols[i].name);
	free(parser->symbols);
	free(parser->first_odd_line);
	free(parser);
}
