// SPDX-License-Identifier: GPL-2.0
/* C++ names, and an exception. */
namespace shop {
struct Cart {
	void add(int) {}
	void add(const char *, long) {}
	void clear() {}
	void close() {}
};

template <typename T> T total(T value)
{
	return value;
}
}

int main()
{
	shop::Cart cart;

	cart.add(1);
	cart.add("", 2);
	cart.clear();
	cart.close();
	try {
		throw shop::total(0);
	} catch (int status) {
		return status;
	}
}
