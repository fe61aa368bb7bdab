/* SPDX-License-Identifier: GPL-2.0 */
/* The packets with which the tests' traces begin. */
#ifndef PTCAP_TESTS_UNIT_PACKETS_H
#define PTCAP_TESTS_UNIT_PACKETS_H

#define PSB	"\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202"
#define PSBEND	"\x02\x23"

#endif
