// SPDX-License-Identifier: GPL-2.0
/* The door, and the search for debug files behind it. The directory "root" is the target's "/". */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "scratch.h"
#include "symbols/binary.h"
#include "util/door.h"

/* Each command makes root/trap. The file "outside" would be accepted. */
static const struct {
	const char *command;
	int errnum;
} traps[] = {
	{ "ln -s $PWD/outside root/trap", ENOENT },
	{ "ln -s ../outside root/trap", ENOENT },
	{ "ln -s /dev/zero root/trap", ENOENT },
	{ "mkfifo root/trap", ENOEXEC },
	{ "mkdir root/trap", ENOEXEC },
	{ ": >root/trap", ENODATA },
	{ "cp outside root/trap && truncate -s 17G root/trap", EFBIG },
	{ "cp outside root/trap && truncate -s 200M root/trap", EFBIG },
};

START_TEST(a_trap_is_refused)
{
	shell("mkdir root && echo text >outside && %s", traps[_i].command);
	ck_assert_int_eq(door_open("root", "/trap", DOOR_BINARY), -traps[_i].errnum);
	ck_assert_int_lt(door_open("root", "/trap", DOOR_PERF_MAP), 0);
	ck_assert_int_eq(door_open("root", "/../outside", DOOR_BINARY), -ENOENT);
}
END_TEST

START_TEST(a_link_within_the_root_leads_to_a_binary_but_not_to_a_perf_map)
{
	shell("mkdir root && echo text >root/file && ln -s /file root/link");
	ck_assert_int_ge(door_open("root", "/link", DOOR_BINARY), 0);
	ck_assert_int_eq(door_open("root", "/link", DOOR_PERF_MAP), -ENOEXEC);
}
END_TEST

START_TEST(a_lease_is_not_waited_for)
{
	shell("echo text >file");
	signal(SIGIO, SIG_IGN);
	ck_assert_int_eq(fcntl(open("file", O_RDWR), F_SETLEASE, F_WRLCK), 0);
	ck_assert_int_eq(door_open(NULL, "file", DOOR_BINARY), -EWOULDBLOCK);
}
END_TEST

static struct binary *open_program(void)
{
	struct binary *binary;

	ck_assert_int_eq(binary_open(door_open("root", "/prog", DOOR_BINARY), "root", "/prog", &binary), 0);
	return binary;
}

static bool has_symbols(void)
{
	struct binary *binary = open_program();
	bool found = binary_symbols(binary) && !binary->stripped;

	binary_close(binary);
	return found;
}

static bool has_dwarf(void)
{
	struct binary *binary = open_program();
	bool found = binary_dwarf(binary);

	binary_close(binary);
	return found;
}

START_TEST(a_trap_is_no_debug_file)
{
	shell("mkdir root && cp $SAMPLES/split root/prog && cp $SAMPLES/split.debug outside && %s && "
	      "mv root/trap root/split.debug", traps[_i].command);
	ck_assert(!has_symbols());
	shell("mkdir root/.debug && cp outside root/.debug/split.debug");
	ck_assert(has_symbols());
}
END_TEST

START_TEST(a_trap_is_no_shared_debug_file)
{
	shell("mkdir root && printf '/trap\\0abcdefgh' >link && "
	      "objcopy --add-section .gnu_debugaltlink=link $SAMPLES/pie root/prog && "
	      "echo 'int x;' | cc -g -shared -Wl,--build-id=0x6162636465666768 -o outside -x c - && %s",
	      traps[_i].command);
	ck_assert(!has_dwarf());
	shell("rm -r root/trap && cp outside root/trap");
	ck_assert(has_dwarf());
}
END_TEST

START_TEST(without_a_build_id_the_crc_decides)
{
	shell("mkdir root && cd root && "
	      "echo 'int f(void) { return 0; }' | cc -shared -Wl,--build-id=none -o whole -x c - && "
	      "objcopy --only-keep-debug whole symbols && "
	      "objcopy --strip-all --add-gnu-debuglink=symbols whole prog");
	ck_assert(has_symbols());
	shell("echo >>root/symbols");
	ck_assert(!has_symbols());
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, enter_scratch, remove_scratch);
	tcase_add_loop_test(tests, a_trap_is_refused, 0, ARRAY_SIZE(traps));
	tcase_add_test(tests, a_link_within_the_root_leads_to_a_binary_but_not_to_a_perf_map);
	tcase_add_test(tests, a_lease_is_not_waited_for);
	tcase_add_loop_test(tests, a_trap_is_no_debug_file, 0, ARRAY_SIZE(traps));
	tcase_add_loop_test(tests, a_trap_is_no_shared_debug_file, 0, ARRAY_SIZE(traps));
	tcase_add_test(tests, without_a_build_id_the_crc_decides);
}
