// SPDX-License-Identifier: GPL-2.0
/*
 * A timeline as a flame chart: time runs to the right, and callees hang below their callers.
 * It needs no other file. Its script only adds zooming, so it also shows as an image.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/print.h"
#include "cli/timeline.h"
#include "util/array.h"
#include "util/numbers.h"

#include <libiberty/hashtab.h>

#define WIDTH		1200
#define MARGIN		10
#define CHART_WIDTH	(WIDTH - 2 * MARGIN)
#define CHART_TOP	62
#define ROW		17
#define LETTER_WIDTH	6.7
#define EDGED_WIDTH	4
#define MAX_TICKS	10
/* The digits of a tick's label are at most this wide, in the usual sans-serif fonts. */
#define DIGIT_WIDTH	7

static const char style[] =
	"text{font:11px monospace;fill:#111;pointer-events:none}"
	".title{font:bold 14px sans-serif}.track{font:bold 12px sans-serif}"
	".note,.tick{font:11px sans-serif;fill:#555}"
	"#calls rect{cursor:pointer}#calls rect:hover{stroke:#000}"
	".edged{stroke:#fff;stroke-width:.5}"
	".grid{stroke:#ddd}.trigger{stroke:#c00;stroke-width:2;stroke-dasharray:4 3}";

/*
 * The script for zooming. It reads names from the <title> elements, as text and never as markup.
 * Its numbers repeat the constants above.
 */
static const char script[] =
	"const all = s => [...document.querySelectorAll(s)], span = +all('#calls')[0].dataset.ns;\n"
	"const read = e => ({ e, x: +e.getAttribute('x'), w: +e.getAttribute('width') });\n"
	"const calls = all('#calls rect').map(read), triggers = all('#triggers line').map(e =>\n"
	"  ({ e, x: +e.getAttribute('x1') }));\n"
	"function duration(ns) {\n"
	"  const unit = ns < 1e3 ? 0 : ns < 1e6 ? 1 : ns < 1e9 ? 2 : 3;\n"
	"  return +(ns / 1000 ** unit).toPrecision(10) + ' ' + ['ns', 'us', 'ms', 's'][unit];\n"
	"}\n"
	"function zoom(from, width) {\n"
	"  const scale = 1180 / width, labels = all('#labels')[0];\n"
	"  labels.replaceChildren();\n"
	"  for (const { e, x, w } of calls) {\n"
	"    const left = Math.max((x - from) * scale, 0);\n"
	"    const shown = Math.max(Math.min((x + w - from) * scale, 1180) - left, 0);\n"
	"    const room = Math.floor((shown - 4) / 6.7);\n"
	"    e.setAttribute('x', left);\n"
	"    e.setAttribute('width', shown);\n"
	"    e.classList.toggle('edged', shown > 4);\n"
	"    if (room < 3) continue;\n"
	"    const name = e.textContent.slice(0, e.textContent.lastIndexOf('\\n'));\n"
	"    const label = document.createElementNS(e.namespaceURI, 'text');\n"
	"    label.textContent = name.length > room ? name.slice(0, room - 2) + '..' : name;\n"
	"    label.setAttribute('x', left + 3);\n"
	"    label.setAttribute('y', +e.getAttribute('y') + 12);\n"
	"    labels.append(label);\n"
	"  }\n"
	"  for (const { e, x } of triggers)\n"
	"    for (const end of ['x1', 'x2']) e.setAttribute(end, (x - from) * scale);\n"
	"  const start = from / 1180 * span, length = width / 1180 * span;\n"
	"  const power = 10 ** Math.max(Math.floor(Math.log10(length / 10)), 0);\n"
	"  const step = power * [1, 2, 5, 10].find(n => n * power * 10 > length);\n"
	"  all('#ticks g').forEach((e, i) => {\n"
	"    const time = (Math.ceil(start / step) + i) * step, x = (time - start) / length * 1180;\n"
	"    e.setAttribute('transform', 'translate(' + (x < 1180 ? x : 2400) + ')');\n"
	"    const label = duration(time);\n"
	"    e.lastChild.textContent = x + 3 + 7 * label.length <= 1190 ? label : '';\n"
	"  });\n"
	"}\n"
	"document.addEventListener('click', event => {\n"
	"  const call = calls.find(c => c.e === event.target);\n"
	"  call ? zoom(call.x, call.w) : zoom(0, 1180);\n"
	"});\n";

struct lane {
	size_t rows;
	size_t top;
};

struct chart {
	struct timeline *timeline;
	struct lane *lanes;	/* by track */
	size_t height;
};

static char *escape(const char *text)
{
	char *safe = printable(text), *copy = xmalloc(strlen("&amp;") * strlen(safe) + 1), *out = copy;

	for (const char *at = safe; *at; at++) {
		const char *entity = *at == '&' ? "&amp;" : *at == '<' ? "&lt;" :
				     *at == '>' ? "&gt;" : NULL;

		out = entity ? stpcpy(out, entity) : mempcpy(out, at, 1);
	}
	*out = '\0';
	free(safe);
	return copy;
}

static double x_of(const struct chart *chart, uint64_t time)
{
	struct time_span span = chart->timeline->slicing.span;

	return (double)(time - span.start) * CHART_WIDTH / MAX(span.end - span.start, 1);
}

static size_t y_of(const struct chart *chart, const struct slice *slice)
{
	return chart->lanes[slice->call.track].top + slice->depth * ROW;
}

static void measure(const struct slice *slice, void *context)
{
	struct lane *lane = &((struct chart *)context)->lanes[slice->call.track];

	lane->rows = MAX(lane->rows, slice->depth + 1);
}

static void place_lane(struct chart *chart, size_t track)
{
	struct lane *lane = &chart->lanes[track];

	if (!lane->rows || lane->top)
		return;
	lane->top = chart->height + ROW + 4;
	chart->height = lane->top + lane->rows * ROW + 4;
}

/* Code has warm colours, each function its own. All other time has cold ones. */
static unsigned int colour_of(const struct function *function)
{
	static const unsigned int others[ROLE_PLAIN] = {
		[ROLE_KERNEL] = 0x9fd3b4, [ROLE_SLEEPING] = 0xa9c8f0, [ROLE_PREEMPTED] = 0xc9aef0,
		[ROLE_SUSPENDED] = 0xdfe7f2, [ROLE_GAP] = 0xb5b5b5,
		[ROLE_UNKNOWN_CALLER] = 0xdddddd,
	};
	unsigned int hash;

	if (!function)
		return 0xf0dcc0;
	if (!function_is_code(function))
		return others[function->role];
	hash = htab_hash_string(function->name) * 2654435761U;
	return (0xee + (hash >> 28)) << 16 | (0x90 + (hash >> 16) % 0x50) << 8 |
	       (0x48 + (hash >> 8) % 0x30);
}

/*
 * A call whose start or end is not seen lasted longer than is shown. A call that has twins may be
 * made of parts of several calls.
 */
static const char *qualifier_of(const struct call *call)
{
	if (call->flags & CALL_TWINS)
		return "perhaps ";
	return call->flags & CALL_INEXACT ? "at least " : "";
}

static void put_details(struct timeline *timeline, const struct slice *slice)
{
	const struct function *function = slice->function;

	if (slice->merged)
		gzprintf(timeline->out, ", %" PRIu64 " calls", slice->merged);
	if (!function)
		return;
	if (function->syscall)
		gzprintf(timeline->out, ", %s", function->syscall);
	if (function->inlined)
		gzputs(timeline->out, ", inlined");
	if (timeline_source(timeline, function))
		gzprintf(timeline->out, ", %s", timeline_source(timeline, function));
}

static void put_box(const struct slice *slice, void *context)
{
	const struct chart *chart = context;
	struct timeline *timeline = chart->timeline;
	double x = x_of(chart, slice->call.start), width = x_of(chart, slice->call.end) - x;

	/* An edge parts two calls of one function, but would hide a narrow box. */
	gzprintf(timeline->out, "<rect x=\"%.6f\" y=\"%zu\" width=\"%.6f\" height=\"%d\" "
		 "fill=\"#%06x\"%s><title>%s\n%s%s", x, y_of(chart, slice), width, ROW - 1,
		 colour_of(slice->function), width > EDGED_WIDTH ? " class=\"edged\"" : "",
		 slice->function ? timeline->names[slice->function->id] : "[short calls]",
		 qualifier_of(&slice->call), DURATION_TEXT(call_duration(&slice->call)));
	put_details(timeline, slice);
	gzputs(timeline->out, "</title></rect>\n");
	timeline_advance(timeline);
}

static void put_label(const struct slice *slice, void *context)
{
	const struct chart *chart = context;
	const char *name = slice->function ? slice->function->short_name : "[short calls]";
	double x = x_of(chart, slice->call.start);
	int room = (x_of(chart, slice->call.end) - x - 4) / LETTER_WIDTH, len = strlen(name);
	char *text;

	if (room < 3)
		return;
	/* The cut must not fall inside a character. */
	if (len > room)
		for (len = room - 2; len && (name[len] & 0xc0) == 0x80;)
			len--;
	text = timeline_text(&svg_form, xasprintf("%.*s%s", len, name, name[len] ? ".." : ""));
	gzprintf(chart->timeline->out, "<text x=\"%.1f\" y=\"%zu\">%s</text>\n", x + 3,
		 y_of(chart, slice) + 12, text);
	free(text);
}

/* Ticks are 1, 2 or 5 times a power of ten apart. Those past the end are there for the script. */
static void put_ticks(const struct chart *chart)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	const struct timeline *timeline = chart->timeline;
	struct time_span span = timeline->slicing.span;
	uint64_t step = 1, scale = 1;
	size_t unit = 0;

	for (int i = 0; step * MAX_TICKS <= span_length(span); i++)
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	for (; step >= 1000 * scale && unit + 1 < ARRAY_SIZE(units); unit++)
		scale *= 1000;
	gzputs(timeline->out, "<g id=\"ticks\">\n");
	for (uint64_t time = 0; time < step * MAX_TICKS; time += step) {
		double x = time < span_length(span) ? x_of(chart, span.start + time) : 2 * WIDTH;
		char label[32];
		int len = snprintf(label, sizeof(label), "%" PRIu64 " %s", time / scale, units[unit]);

		/* A label that the picture's edge cuts off would read as another number. */
		if (x + 3 + DIGIT_WIDTH * len > CHART_WIDTH + MARGIN)
			label[0] = '\0';
		gzprintf(timeline->out, "<g transform=\"translate(%.1f)\"><line class=\"grid\" y1=\"%d\" "
			 "y2=\"%zu\"/><text class=\"tick\" x=\"3\" y=\"%d\">%s</text></g>\n",
			 x, CHART_TOP - 14, chart->height, CHART_TOP - 4, label);
	}
	gzputs(timeline->out, "</g>\n");
}

static void put_head(const struct chart *chart)
{
	const struct timeline *timeline = chart->timeline;
	const struct slicing *slicing = &timeline->slicing;
	char *title = timeline_text(&svg_form, view_title(timeline->view));
	size_t height = chart->height + MARGIN;

	gzprintf(timeline->out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		 "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
		 "viewBox=\"0 0 %d %zu\">\n"
		 "<title>%s</title>\n<style>%s</style>\n"
		 "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		 "<g transform=\"translate(%d)\">\n<text class=\"title\" y=\"20\">%s</text>\n"
		 "<text class=\"note\" y=\"37\">Click a call to zoom in, and the background to zoom "
		 "out.", WIDTH, height, WIDTH, height, title, style, MARGIN, title);
	if (slicing->nr_hidden)
		gzprintf(timeline->out, " Calls that are shorter than %s are merged.",
			 DURATION_TEXT(slicing->min_ns));
	gzputs(timeline->out, "</text>\n");
	put_ticks(chart);
	for (size_t i = 0; i < slicing->calls->nr_tracks; i++) {
		char *name = timeline_text(&svg_form, view_track_name(timeline->view, i));

		if (chart->lanes[i].rows)
			gzprintf(timeline->out, "<text class=\"track\" x=\"3\" y=\"%zu\">%s</text>\n",
				 chart->lanes[i].top - 5, name);
		free(name);
	}
	free(title);
}

static void put_triggers(const struct chart *chart)
{
	const struct perf_contents *contents = &chart->timeline->view->decoder.contents;

	for (size_t i = 0; i < contents->nr_snapshots; i++) {
		uint64_t time = timeline_trigger_time(chart->timeline, &contents->snapshots[i]);
		char *name = escape(contents->snapshots[i].strings);

		if (time)
			gzprintf(chart->timeline->out, "<line class=\"trigger\" x1=\"%.6f\" x2=\"%.6f\" "
				 "y1=\"%d\" y2=\"%zu\"><title>%s</title></line>\n", x_of(chart, time),
				 x_of(chart, time), CHART_TOP - 14, chart->height, name);
		free(name);
	}
}

static int write_chart(struct timeline *timeline)
{
	struct slicing *slicing = &timeline->slicing;
	const struct focus *focus = &timeline->view->focus;
	struct chart chart = { timeline, xcalloc(slicing->calls->nr_tracks, sizeof(struct lane)),
			       CHART_TOP };
	int err = slices_walk(slicing, measure, &chart);

	for (size_t i = 0; i < focus->nr_stretches; i++)
		place_lane(&chart, focus->stretches[i].track);
	for (size_t i = 0; i < slicing->calls->nr_tracks; i++)
		place_lane(&chart, i);
	put_head(&chart);
	gzprintf(timeline->out, "<g id=\"calls\" data-ns=\"%" PRIu64 "\">\n",
		 slicing->span.end - slicing->span.start);
	err = err ?: slices_walk(slicing, put_box, &chart);
	gzputs(timeline->out, "</g>\n<g id=\"labels\">\n");
	err = err ?: slices_walk(slicing, put_label, &chart);
	gzputs(timeline->out, "</g>\n<g id=\"triggers\">\n");
	put_triggers(&chart);
	gzprintf(timeline->out, "</g>\n</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
	free(chart.lanes);
	return err;
}

/* The budget limits the number of boxes, since a browser is slow with many more. */
const struct timeline_form svg_form = {
	.suffix = ".svg", .escape = escape, .budget = 4000000, .slice_cost = 110,
	.folds_recursion = true, .write = write_chart, .advice = "open it in a browser",
};
