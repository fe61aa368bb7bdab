// SPDX-License-Identifier: GPL-2.0
#include "record/events/event.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "record/events/cpu_caps.h"
#include "uapi/ptcap.h"
#include "util/array.h"
#include "util/error.h"
#include "util/terms.h"

/* perf's choice for mtc_period and psb_period */
#define DEFAULT_PERIOD 3
/* Under a filter there is an MTC every 13 to 27 us, and a CYC at most every 16 cycles. */
#define FILTERED_MTC_PERIOD 9
#define FILTERED_CYC_THRESH 5

/* @term needs the capability @cap. If @values names a bitmap, the bit for its value must be set. */
static const struct requirement {
	const char *term, *cap, *values;
} requirements[] = {
	{ "cyc", "psb_cyc", NULL },
	{ "cyc_thresh", "psb_cyc", "cycle_thresholds" },
	{ "psb_period", "psb_cyc", "psb_periods" },
	{ "mtc", "mtc", NULL },
	{ "mtc_period", "mtc", "mtc_periods" },
	{ "ptw", "ptwrite", NULL },
	{ "fup_on_ptw", "ptwrite", NULL },
	{ "pwr_evt", "power_event_trace", NULL },
	{ "event", "event_trace", NULL },
	{ "notnt", "tnt_disable", NULL },
};

static const struct {
	const char *term, *option;
} own_terms[] = {
	{ "abs_head", "'ptcap snapshot'" }, { "lossless", "--lossless" },
	{ "windowed", "--window" },	    { "call_stack", "--call-stack" },
	{ "hold_ms", "--hold-timeout" },
};

static char *normalize(const char *text)
{
	char *copy = xstrdup(text), *out = copy;

	for (; *text; text++)
		if (!isspace((unsigned char)*text))
			*out++ = tolower((unsigned char)*text);
	*out = '\0';
	return copy;
}

static int split(const char *text, char *rest, struct trace_event *event)
{
	bool has_terms = strchr(rest, '/');
	const char *pmu = strsep(&rest, has_terms ? "/" : ":");
	const char *terms = has_terms ? strsep(&rest, "/") : "";
	const char *modifiers = rest ? rest + (*rest == ':') : "u";

	event->builtin = !strcmp(pmu, BUILTIN_PMU_NAME);
	event->pmu = event->builtin ? BUILTIN_PMU_NAME : PTCAP_PMU_NAME;
	if (strcmp(pmu, event->pmu) != 0 || (has_terms && !rest))
		return fail(EINVAL, "'%s' is not an event such as ptcap//u, ptcap/cyc/uk or "
			    "intel_pt//u", text);
	if (modifiers[strspn(modifiers, "uk")])
		return fail(EINVAL, "'%s' ends in '%s'; the modifiers are u for user mode and k "
			    "for the kernel", text, modifiers);
	event->user = !*modifiers || strchr(modifiers, 'u');
	event->kernel = !*modifiers || strchr(modifiers, 'k');
	event->terms = xstrdup(terms);
	event->name = xasprintf("%s/%s/%s", pmu, terms, modifiers);
	return 0;
}

int event_parse(const char *text, struct trace_event *event)
{
	char *copy = normalize(text);
	int err;

	*event = (struct trace_event){ 0 };
	err = split(text, copy, event);
	free(copy);
	return err;
}

static int set_term(struct trace_event *event, const char *pmu, const char *term, uint64_t value)
{
	struct pmu_format format = { 0, UINT64_MAX };
	uint64_t max;
	char *known;

	if (strcmp(term, "config") != 0 && !pmu_format(pmu, term, &format)) {
		known = pmu_terms(pmu);
		fail(EINVAL, "%s has no term '%s'; it has %s", event->pmu, term, known);
		free(known);
		return -EINVAL;
	}
	max = format.mask >> __builtin_ctzll(format.mask);
	if (value > max)
		return fail(ERANGE, "the term %s goes up to %" PRIu64, term, max);
	event->config[format.word] &= ~format.mask;
	event->config[format.word] |= value << __builtin_ctzll(format.mask);
	return 0;
}

static int check_term(const struct trace_event *event, const char *pmu,
		      const struct requirement *need, uint64_t value)
{
	char list[64] = "", *end = list;
	struct cpu_cap cap;

	if (cpu_caps_lack(pmu, need->cap, &event->cpus, 1, &cap))
		return fail(EOPNOTSUPP, "%s lacks what the term %s needs (caps/%s is 0); "
			    "leave it out", cap.owner, need->term, need->cap);
	if (!need->values || !cpu_caps_lack(pmu, need->values, &event->cpus, 1ULL << value, &cap))
		return 0;
	for (int i = 0; i < 16; i++)
		if (cap.bits >> i & 1)
			end += sprintf(end, "%s%d", end == list ? "" : ", ", i);
	return fail(EINVAL, "%s has no %s=%" PRIu64 "; it has %s", cap.owner, need->term, value, list);
}

static int apply_term(struct trace_event *event, const char *pmu, char *text)
{
	const char *term = strsep(&text, "=");
	uint64_t value = 1;
	char *end;
	int err;

	if (text) {
		errno = 0;
		value = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
		if (!isdigit((unsigned char)*text) || *end || errno)
			return fail(EINVAL, "the term %s needs a number, not '%s'", term, text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(own_terms); i++)
		if (!strcmp(term, own_terms[i].term))
			return fail(EINVAL, "the reader sets the term %s; use %s", term,
				    own_terms[i].option);
	err = set_term(event, pmu, term, value);
	for (size_t i = 0; !err && value && i < ARRAY_SIZE(requirements); i++)
		if (!strcmp(term, requirements[i].term))
			err = check_term(event, pmu, &requirements[i], value);
	return err;
}

/* Sets @term to the highest value in @cap that is not above @wanted, or else to the lowest. */
static int set_nearest(struct trace_event *event, const char *pmu, const char *term, const char *cap,
		       unsigned int wanted)
{
	uint64_t values = cpu_caps_common(pmu, cap, &event->cpus);
	uint64_t low = values & ((2U << wanted) - 1);

	if (!values)
		return 0;
	return set_term(event, pmu, term, low ? 63 - __builtin_clzll(low) : __builtin_ctzll(values));
}

static bool has_timing_terms(const struct trace_event *event)
{
	return strstr(event->terms, "mtc") || strstr(event->terms, "cyc") ||
	       strstr(event->terms, "tsc");
}

/*
 * The CPU writes MTCs outside a filter's ranges too, up to 10 MB a second at perf's period. So a
 * filtered trace gets few of them. CYCs, which come only with other packets, then keep its times
 * fine enough for a decoder to tell on which side of a context switch each branch lies.
 */
static int set_defaults(struct trace_event *event, const char *pmu)
{
	bool mtc = cpu_caps_common(pmu, "mtc", &event->cpus);
	bool psb_cyc = cpu_caps_common(pmu, "psb_cyc", &event->cpus);
	bool sparse = event->filtered && mtc && psb_cyc && !has_timing_terms(event);
	int err = set_term(event, pmu, "pt", 1) ?: set_term(event, pmu, "branch", 1) ?:
		  set_term(event, pmu, "tsc", 1);

	if (!err && mtc)
		err = set_term(event, pmu, "mtc", 1) ?:
		      set_nearest(event, pmu, "mtc_period", "mtc_periods",
				  sparse ? FILTERED_MTC_PERIOD : DEFAULT_PERIOD);
	if (!err && psb_cyc)
		err = set_nearest(event, pmu, "psb_period", "psb_periods", DEFAULT_PERIOD);
	if (!err && sparse)
		err = set_term(event, pmu, "cyc", 1) ?:
		      set_nearest(event, pmu, "cyc_thresh", "cycle_thresholds", FILTERED_CYC_THRESH);
	return err;
}

int event_configure(struct trace_event *event, const char *pmu)
{
	char *copy = xstrdup(event->terms), *rest = copy;
	int err = set_defaults(event, pmu);

	while (!err && rest) {
		char *term = strsep(&rest, ",");

		if (*term)
			err = apply_term(event, pmu, term);
	}
	free(copy);
	return err ? fail(-err, "-e %s: %s", event->name, error_text()) : 0;
}

void event_free(struct trace_event *event)
{
	free(event->terms);
	free(event->name);
	*event = (struct trace_event){ 0 };
}
