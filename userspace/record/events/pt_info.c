// SPDX-License-Identifier: GPL-2.0
#include "record/events/pt_info.h"

#include <stdlib.h>
#include <string.h>

#include "util/terms.h"

static uint64_t term_mask(const char *pmu, const char *term)
{
	struct pmu_format format;

	return pmu_format(pmu, term, &format) ? format.mask : 0;
}

/* perf inject --jit needs TIME_CONV for a jitdump whose times are TSC values. */
static void add_time_conv(struct records *records, const struct perf_event_mmap_page *page)
{
	const struct {
		struct perf_event_header header;
		uint64_t shift, mult, zero, cycles, mask;
		uint8_t has_zero, is_short, reserved[6];
	} conv = { .header.type = PERF_RECORD_TIME_CONV, .shift = page->time_shift,
		   .mult = page->time_mult, .zero = page->time_zero, .has_zero = 1 };

	if (page->cap_user_time_zero)
		records_add(records, &conv, sizeof(conv), NULL, NULL);
}

void pt_info_add(struct records *records, const struct tracer *tracer)
{
	const struct perf_event_mmap_page *page = tracer_clock_page(tracer);
	const char *pmu = tracer->options->event.pmu, *filters = tracer->filters.for_decoder ?: "";
	const struct perf_record_auxtrace_info info = { .header.type = PERF_RECORD_AUXTRACE_INFO,
							.type = PERF_AUXTRACE_INTEL_PT };
	char ratio[PMU_TEXT_SIZE], *colon = strchr(pmu_read(ratio, pmu, ".", "tsc_art_ratio"), ':');
	const uint64_t event_trace = pmu_cap(pmu, "event_trace"), priv[PT_INFO_FIXED_COUNT] = {
		[PT_INFO_PMU_TYPE] = tracer->trace_attr.type,
		[PT_INFO_TIME_SHIFT] = page->time_shift,
		[PT_INFO_TIME_MULT] = page->time_mult,
		[PT_INFO_TIME_ZERO] = page->time_zero,
		[PT_INFO_CAP_USER_TIME_ZERO] = page->cap_user_time_zero,
		[PT_INFO_TSC_BIT] = term_mask(pmu, "tsc"),
		[PT_INFO_NORETCOMP_BIT] = term_mask(pmu, "noretcomp"),
		[PT_INFO_HAVE_SCHED_SWITCH] = traces_cpus(tracer->options) ? PT_SWITCH_CPU_WIDE :
									     PT_SWITCH_PER_TASK,
		[PT_INFO_PER_CPU_MMAPS] = 1,
		[PT_INFO_MTC_BIT] = term_mask(pmu, "mtc"),
		[PT_INFO_MTC_FREQ_BITS] = term_mask(pmu, "mtc_period"),
		[PT_INFO_TSC_CTC_N] = colon ? strtoul(ratio, NULL, 10) : 0,
		[PT_INFO_TSC_CTC_D] = colon ? strtoul(colon + 1, NULL, 10) : 0,
		[PT_INFO_CYC_BIT] = term_mask(pmu, "cyc"),
		[PT_INFO_MAX_NONTURBO_RATIO] = pmu_number(pmu, "max_nonturbo_ratio"),
		[PT_INFO_FILTER_STR_LEN] = strlen(filters),
	};
	struct records body = { 0 };

	add_time_conv(records, page);
	records_put(&body, &info, sizeof(info));
	records_put(&body, priv, sizeof(priv));
	records_put(&body, filters, *filters ? strlen(filters) + 1 : 0);
	records_put(&body, NULL, -body.len % sizeof(uint64_t));
	records_put(&body, &event_trace, sizeof(event_trace));
	records_add(records, body.buf, body.len, NULL, NULL);
	records_free(&body);
}
