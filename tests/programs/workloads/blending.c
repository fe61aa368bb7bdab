// SPDX-License-Identifier: GPL-2.0
/* blend() is AVX2 instructions from its first to its return. Under a probe, some act as jumps. */
#include <immintrin.h>
#include <stdio.h>
#include <unistd.h>

#include "named.h"

NAMED __m256i blend(__m256i pixels, __m256i mask);
asm(".text\n"
    ".type blend, @function\n"
    "blend:\n"
    "	.rept 8\n"
    "	vpslld $3, %ymm0, %ymm2\n"
    "	vpor %ymm1, %ymm2, %ymm2\n"
    "	vpaddd %ymm2, %ymm0, %ymm0\n"
    "	.endr\n"
    "	ret\n"
    ".size blend, . - blend");

__attribute__((target("avx2"))) int main(void)
{
	__m256i pixels = _mm256_set1_epi32(0x01020304);

	for (int i = 1; i <= 5; i++)
		pixels = blend(pixels, _mm256_set1_epi32(i));
	/* A call that seemed not to end would be found stuck meanwhile. */
	usleep(500000);
	printf("%08x\n", _mm256_extract_epi32(pixels, 7));
	return 0;
}
