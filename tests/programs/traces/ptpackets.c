// SPDX-License-Identifier: GPL-2.0
/*
 * usage: ptpackets FILE
 * Prints the offset of each PSB and OVF, as libipt finds them. Fails unless all of
 * FILE is whole packets.
 */
#include <stdio.h>

#include "generate.h"
#include "util/mapping.h"

static void print_packet(void *context, const struct pt_packet *packet, size_t offset)
{
	(void)context;
	if (packet->type == ppt_psb || packet->type == ppt_ovf)
		printf("%s %zu\n", packet->type == ppt_psb ? "psb" : "ovf", offset);
}

int main(int argc, char **argv)
{
	struct mapping file;
	size_t end;

	if (argc != 2 || mapping_open(&file, argv[1], ""))
		return 2;
	end = for_each_packet(file.buf, file.len, print_packet, NULL);
	if (end != file.len)
		fprintf(stderr, "bad packet at offset %zu of %zu\n", end, file.len);
	return end != file.len;
}
