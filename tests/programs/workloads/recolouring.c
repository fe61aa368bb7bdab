// SPDX-License-Identifier: GPL-2.0
/* Takes a picture through several of libyuv's formats, and prints a checksum of each. */
#include <stdint.h>
#include <stdio.h>

#define WIDTH 128
#define HEIGHT 8

/* Each plane has its stride after it, and the picture's size comes last. */
int I420ToARGB(const void *y, int y_stride, const void *u, int u_stride, const void *v, int v_stride,
	       void *argb, int argb_stride, int width, int height);
int ARGBToI420(const void *argb, int argb_stride, void *y, int y_stride, void *u, int u_stride,
	       void *v, int v_stride, int width, int height);
int ARGBAttenuate(const void *from, int from_stride, void *to, int to_stride, int width, int height);
int ARGBMirror(const void *from, int from_stride, void *to, int to_stride, int width, int height);

static uint8_t y[HEIGHT][WIDTH], u[HEIGHT / 2][WIDTH / 2], v[HEIGHT / 2][WIDTH / 2];
static uint8_t argb[HEIGHT][4 * WIDTH], mirrored[HEIGHT][4 * WIDTH];

static void print_sum(const char *name, const void *plane, size_t size)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum = sum * 31 + ((const uint8_t *)plane)[i];
	printf("%s %08x\n", name, sum);
}

int main(void)
{
	for (int row = 0; row < HEIGHT; row++) {
		for (int column = 0; column < WIDTH; column++) {
			y[row][column] = 40 + row * 7 + column;
			u[row / 2][column / 2] = 70 + column;
			v[row / 2][column / 2] = 200 - column;
		}
	}
	I420ToARGB(y, WIDTH, u, WIDTH / 2, v, WIDTH / 2, argb, 4 * WIDTH, WIDTH, HEIGHT);
	print_sum("converted", argb, sizeof(argb));
	ARGBMirror(argb, 4 * WIDTH, mirrored, 4 * WIDTH, WIDTH, HEIGHT);
	ARGBAttenuate(mirrored, 4 * WIDTH, argb, 4 * WIDTH, WIDTH, HEIGHT);
	print_sum("mirrored", argb, sizeof(argb));
	ARGBToI420(argb, 4 * WIDTH, y, WIDTH, u, WIDTH / 2, v, WIDTH / 2, WIDTH, HEIGHT);
	print_sum("y", y, sizeof(y));
	print_sum("u", u, sizeof(u));
	return 0;
}
