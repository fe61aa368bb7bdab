// SPDX-License-Identifier: GPL-2.0
#include "throw.h"

namespace flows {

struct cleanup {
	void (*after)(int);
	int depth;

	~cleanup() { after(depth); }
};

__attribute__((noipa)) void raise(int code)
{
	throw code;
}

}

void throw_now(void)
{
	flows::raise(1);
}

void call_with_cleanup(void (*body)(int), void (*after)(int), int depth)
{
	flows::cleanup guard{ after, depth };

	body(depth);
}

void call_and_catch(void (*body)(int), void (*handler)(int), int depth)
{
	try {
		body(depth);
	} catch (int) {
		handler(depth);
	}
}
