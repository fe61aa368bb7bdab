// SPDX-License-Identifier: GPL-2.0
/*
 * Serves 30 orders, of which every seventh ends in an exception, and one is slow. It rests
 * after the last, which throws, so that a call which is taken to go on becomes overdue.
 */
#include <cstdio>
#include <stdexcept>
#include <string>
#include <unistd.h>

#include "../workloads/named.h"

static const int ORDERS = 30, SLOW_ORDER = 20, SLOW_US = 750000;
static int inside;

extern "C" NAMED void counted_inside(void)
{
	inside++;
}

extern "C" NAMED void counted_outside(void)
{
}

namespace shop {
NAMED void validate(const std::string &label, int order)
{
	if (order % 7 == 1)
		throw std::out_of_range(label);
}

/* The string gives the exception something to clean up on its way through. */
NAMED size_t serve(int order)
{
	std::string label(40, 'x');

	counted_inside();
	validate(label, order);
	if (order == SLOW_ORDER)
		usleep(SLOW_US);
	return label.size();
}

template <typename Price> NAMED Price total(Price price)
{
	return price + price;
}
}

int main()
{
	int served = 0, refused = 0;

	for (int order = 0; order < ORDERS; order++) {
		try {
			served += !!shop::serve(order);
		} catch (const std::out_of_range &) {
			refused++;
		}
		counted_outside();
	}
	usleep(2 * SLOW_US);
	printf("%d served, %d refused\ncounted_inside %d\n", served, refused, inside);
	return shop::total(0) + (int)shop::total(0.0);
}
