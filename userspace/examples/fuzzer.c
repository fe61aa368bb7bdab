// SPDX-License-Identifier: GPL-2.0
/*
 * A fuzzer's loop, which takes its edge coverage from the trace, so that the target needs no
 * instrumentation. Blind guessing would take 2^40 tries to find the bug in parse().
 *
 *	cc -o fuzzer fuzzer.c $(pkg-config --cflags --libs libptcap) -lipt
 */
#include <err.h>
#include <errno.h>
#include <intel-pt.h>
#include <libptcap.h>
#include <stdio.h>
#include <string.h>

#define INPUT_SIZE	5
#define MAX_INPUTS	256
#define EDGE_BITS	16

struct input {
	unsigned char bytes[INPUT_SIZE];
};

/* Returns false if it hits the bug. With volatile, each byte gets a branch of its own. */
static __attribute__((noinline)) bool parse(const volatile unsigned char *text)
{
	if (text[0] == 'c' && text[1] == 'r' && text[2] == 'a' && text[3] == 's' && text[4] == 'h')
		return false;
	return true;
}

/* The code that ran is in this process, and an ELF file maps more after it. */
static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid __attribute__((unused)),
		     uint64_t ip, void *context __attribute__((unused)))
{
	memcpy(buffer, (const void *)ip, size);
	return (int)size;
}

/* Records each edge from a branch to the next instruction. Returns whether any was new. */
static bool record_edges(struct pt_insn_decoder *decoder, bool *edges)
{
	int status = pt_insn_sync_forward(decoder);
	uint64_t branch = 0;
	bool news = false;

	while (status >= 0) {
		struct pt_event event;
		struct pt_insn insn;
		size_t edge;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (status >= 0 && branch) {
			edge = (branch * 31 + insn.ip) * 0x9e3779b97f4a7c15 >> (64 - EDGE_BITS);
			news |= !edges[edge];
			edges[edge] = true;
		}
		branch = status >= 0 && insn.iclass != ptic_other ? insn.ip : 0;
	}
	if (status != -pte_eos)
		errx(1, "cannot decode the trace: %s", pt_errstr(pt_errcode(status)));
	return news;
}

static bool has_new_edges(const struct ptcap_chunk *chunk, bool *edges)
{
	struct pt_insn_decoder *decoder;
	struct pt_config config;
	bool news;

	pt_config_init(&config);
	config.begin = (uint8_t *)chunk->data;
	config.end = config.begin + chunk->size;
	/* Most CPUs have these errata, and libipt does not know the newest CPUs. */
	config.errata.bdm70 = config.errata.apl11 = 1;
	decoder = pt_insn_alloc_decoder(&config);
	if (!decoder)
		errx(1, "cannot make a decoder");
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
	news = record_edges(decoder, edges);
	pt_insn_free_decoder(decoder);
	return news;
}

/* A trace with a gap would show edges that are not there, so the input is run again. */
static bool run(struct ptcap_trace *trace, const struct input *input, struct ptcap_chunk *chunk)
{
	bool survived;

	do {
		ptcap_start(trace);
		survived = parse(input->bytes);
		errno = -(ptcap_stop(trace) ?: ptcap_read(trace, chunk));
		if (errno)
			err(1, "cannot read the trace");
	} while (chunk->gap == PTCAP_GAP_BIT(PTCAP_GAP_HARDWARE_OVERFLOW));
	if (chunk->gap || !chunk->size)
		errx(1, "the trace of a run is not whole; see 'ptcap check --self-test'");
	return survived;
}

int main(void)
{
	struct ptcap_trace *trace = ptcap_open(NULL);
	struct input inputs[MAX_INPUTS] = { { "hello" } };
	static bool edges[1 << EDGE_BITS];
	size_t count = 1, runs = 0;

	if (!trace)
		err(1, "cannot trace; 'ptcap check' says why");
	/* Each input that reached new code is tried with every value of each of its bytes. */
	for (size_t next = 0; next < count; next++) {
		for (unsigned int change = 0; change < INPUT_SIZE * 256; change++) {
			struct input input = inputs[next];
			struct ptcap_chunk chunk;

			input.bytes[change / 256] = change % 256;
			runs++;
			if (!run(trace, &input, &chunk)) {
				printf("found \"%.*s\" in %zu runs\n", INPUT_SIZE, input.bytes, runs);
				ptcap_close(trace);
				return 0;
			}
			if (has_new_edges(&chunk, edges) && count < MAX_INPUTS)
				inputs[count++] = input;
		}
	}
	errx(1, "found nothing in %zu runs", runs);
}
