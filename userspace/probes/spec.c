// SPDX-License-Identifier: GPL-2.0
/* Parses triggers. Spaces around a part, and the case of all but names, do not matter. */
#include "probes/spec.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "probes/bpf/cookie.h"
#include "symbols/resolver.h"
#include "util/array.h"
#include "util/compat.h"
#include "util/error.h"
#include "util/numbers.h"

#define MAX_PERCENTILE 99.9999

static char *trimmed(const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return xstrndup(text, length);
}

/* The text up to @separator or the end, to be freed. Moves @text past both. */
static char *take_field(const char **text, char separator)
{
	const char *start = *text, *end = strchrnul(start, separator);

	*text = end + !!*end;
	return trimmed(start, end - start);
}

/* NAME[@BINARY]. A path may hold "@" too, and so the first one counts. */
static int parse_place(const char *text, char **name, char **binary)
{
	bool has_binary = strchr(text, '@');

	*name = take_field(&text, '@');
	if (!**name)
		return fail(EINVAL, "the name is missing");
	if (!has_binary)
		return 0;
	*binary = take_field(&text, '\0');
	return **binary ? 0 : fail(EINVAL, "the file after '@' is missing");
}

static int parse_function(const char *text, struct spec *spec)
{
	return parse_place(text, &spec->name, &spec->binary);
}

/* @text is what follows the "p". */
static int parse_percentile(const char *text, struct spec *spec)
{
	const char *number = text + strspn(text, " ");
	char *end;

	if (spec->kind == SPEC_STUCK)
		return fail(EINVAL, "it needs a duration; slow: and span: also take a percentile");
	spec->percentile = strtod(number, &end);
	if (*end || number[strspn(number, "0123456789.")] || spec->percentile < 1 ||
	    spec->percentile > MAX_PERCENTILE)
		return fail(EINVAL, "'p%s' is no percentile from p1 to p%.4f, such as p99 or p99.9", text,
			    MAX_PERCENTILE);
	return 0;
}

static int take_duration(const char **text, struct spec *spec)
{
	char *duration = take_field(text, ':');
	int err = tolower((unsigned char)*duration) == 'p' ?
		  parse_percentile(duration + 1, spec) :
		  parse_duration(duration, MAX_DURATION_NS, &spec->duration_ns);

	if (err == -ERANGE)
		fail(ERANGE, "the duration '%s' is over two years", duration);
	free(duration);
	return err;
}

static int parse_timed_call(const char *text, struct spec *spec)
{
	return take_duration(&text, spec) ?: parse_function(text, spec);
}

/*
 * Finds the ".." between FROM and TO. Two dots may also be a directory, or part of a name's
 * "...".
 */
static const char *next_range_dots(const char *text, const char *from)
{
	for (const char *dots = from; (dots = strstr(dots, "..")); dots++)
		if (dots[2] != '.' && dots[2] != '/' && (dots == text || dots[-1] != '.'))
			return dots;
	return NULL;
}

/* PROVIDER:NAME[@BINARY] */
static int parse_usdt_place(const char *text, char **provider, char **name, char **binary)
{
	*provider = take_field(&text, ':');
	return **provider ? parse_place(text, name, binary) : fail(EINVAL, "the provider is missing");
}

/* A function, or "usdt:" and a probe. "usdt::open" is a function of C++ or Rust. */
static int parse_span_end(const char *text, char **provider, char **name, char **binary)
{
	const char *rest = text;
	char *first = take_field(&rest, ':');
	bool is_usdt = strchr(text, ':') && !strcasecmp(first, "usdt") && *rest != ':';

	free(first);
	return is_usdt ? parse_usdt_place(rest, provider, name, binary) : parse_place(text, name, binary);
}

static int parse_span(const char *text, struct spec *spec)
{
	int err = take_duration(&text, spec);
	const char *dots = next_range_dots(text, text);
	char *from;

	if (err)
		return err;
	if (!dots)
		return fail(EINVAL, "two functions are needed, with '..' between them");
	if (next_range_dots(text, dots + 1))
		return fail(EINVAL, "'..' occurs twice, so it is not clear where FROM ends");
	from = xstrndup(text, dots - text);
	err = parse_span_end(from, &spec->group, &spec->name, &spec->binary);
	if (!err)
		err = parse_span_end(dots + strlen(".."), &spec->end_group, &spec->end_name,
				     &spec->end_binary);
	free(from);
	return err;
}

static int parse_usdt(const char *text, struct spec *spec)
{
	return parse_usdt_place(text, &spec->group, &spec->name, &spec->binary);
}

/* tracefs has them as CATEGORY/NAME, so people type that too. */
static int parse_tracepoint(const char *text, struct spec *spec)
{
	spec->group = take_field(&text, strchr(text, ':') ? ':' : '/');
	spec->name = take_field(&text, '\0');
	if (!*spec->group || !*spec->name)
		return fail(EINVAL, "the category or the name is missing");
	if (strpbrk(spec->group, "/.") || strpbrk(spec->name, "/.:"))
		return fail(EINVAL, "no tracepoint has such a name");
	return 0;
}

static int parse_crash(const char *text, struct spec *spec __attribute__((unused)))
{
	return text[strspn(text, " \t")] ? fail(EINVAL, "it takes no argument") : 0;
}

/* Returns @base plus the signed number that is all of @text, or 0. */
static int signal_at(int base, const char *text)
{
	char *end;
	long offset = strtol(text, &end, 10);

	return *end || offset < -MAX_SIGNAL || offset > MAX_SIGNAL ? 0 : base + offset;
}

static int signal_number(const char *name)
{
	static const struct {
		const char *name;
		int number;
	} aliases[] = { { "IO", SIGIO }, { "IOT", SIGIOT }, { "CLD", SIGCLD } };

	if (isdigit((unsigned char)*name))
		return signal_at(0, name);
	if (!strncasecmp(name, "SIG", strlen("SIG")))
		name += strlen("SIG");
	if (!strncasecmp(name, "RTMIN", strlen("RTMIN")))
		return signal_at(SIGRTMIN, name + strlen("RTMIN"));
	if (!strncasecmp(name, "RTMAX", strlen("RTMAX")))
		return signal_at(SIGRTMAX, name + strlen("RTMAX"));
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcasecmp(name, aliases[i].name))
			return aliases[i].number;
	for (int number = 1; number <= MAX_SIGNAL; number++)
		if (sigabbrev_np(number) && !strcasecmp(name, sigabbrev_np(number)))
			return number;
	return 0;
}

static int parse_signal(const char *text, struct spec *spec)
{
	char *name = take_field(&text, '\0');
	int err = 0;

	spec->signal = signal_number(name);
	if (spec->signal < 1 || spec->signal > MAX_SIGNAL)
		err = fail(EINVAL, "there is no signal '%s'; 'kill -l' lists them", name);
	free(name);
	return err;
}

static int parse_bpf(const char *text, struct spec *spec)
{
	spec->name = take_field(&text, '\0');
	return *spec->name ? 0 : fail(EINVAL, "the file is missing");
}

static const struct syntax {
	const char *name, *arguments;
	int (*parse)(const char *text, struct spec *spec);
} syntaxes[] = {
	[SPEC_CALL] = { "call", ":FUNC[@BINARY]", parse_function },
	[SPEC_SLOW] = { "slow", ":DURATION:FUNC[@BINARY]", parse_timed_call },
	[SPEC_STUCK] = { "stuck", ":DURATION:FUNC[@BINARY]", parse_timed_call },
	[SPEC_SPAN] = { "span", ":DURATION:FROM[@BINARY]..TO[@BINARY]", parse_span },
	[SPEC_USDT] = { "usdt", ":PROVIDER:NAME[@BINARY]", parse_usdt },
	[SPEC_TRACEPOINT] = { "tracepoint", ":CATEGORY:NAME", parse_tracepoint },
	[SPEC_CRASH] = { "crash", "", parse_crash },
	[SPEC_SIGNAL] = { "signal", ":NAME", parse_signal },
	[SPEC_BPF] = { "bpf", ":FILE.o", parse_bpf },
};

static int fail_unknown_kind(const char *text)
{
	char *list = xstrdup("");

	for (size_t i = 0; i < ARRAY_SIZE(syntaxes); i++)
		list = reconcat(list, list, "\n    ", syntaxes[i].name, syntaxes[i].arguments,
				NULL);
	fail(EINVAL, "--trigger '%s' is none of these:%s", text, list);
	free(list);
	return -EINVAL;
}

int spec_parse_trigger(const char *text, struct spec *spec)
{
	const struct syntax *syntax = NULL;
	const char *rest = text;
	char *name = take_field(&rest, ':');

	for (size_t i = 0; i < ARRAY_SIZE(syntaxes); i++)
		if (!strcasecmp(name, syntaxes[i].name))
			syntax = &syntaxes[i];
	free(name);
	if (!syntax)
		return fail_unknown_kind(text);

	*spec = (struct spec){ .kind = syntax - syntaxes, .text = xstrdup(text) };
	if (!syntax->parse(rest, spec))
		return 0;
	spec_free(spec);
	return fail(EINVAL, "--trigger '%s': %s\n  The form is %s%s", text, error_text(),
		    syntax->name, syntax->arguments);
}

int spec_parse_window(const char *text, struct spec *spec)
{
	*spec = (struct spec){ .kind = SPEC_WINDOW, .text = xstrdup(text) };
	if (!parse_function(text, spec))
		return 0;
	spec_free(spec);
	return fail(EINVAL, "--window '%s': %s\n  The form is FUNC[@BINARY]", text, error_text());
}

static bool is_user_code(const char *binary)
{
	return !binary || strcasecmp(binary, KERNEL_BINARY) != 0;
}

bool spec_is_in_user_code(const struct spec *spec)
{
	switch (spec->kind) {
	case SPEC_CALL:
	case SPEC_SLOW:
	case SPEC_STUCK:
	case SPEC_WINDOW:
		return is_user_code(spec->binary);
	case SPEC_SPAN:
		return is_user_code(spec->binary) || is_user_code(spec->end_binary);
	default:
		return spec->kind == SPEC_USDT;
	}
}

void spec_free(struct spec *spec)
{
	free(spec->text);
	free(spec->group);
	free(spec->name);
	free(spec->binary);
	free(spec->end_group);
	free(spec->end_name);
	free(spec->end_binary);
}
