/* SPDX-License-Identifier: GPL-2.0 */
/* How code below cli/ says what went wrong, without printing it. */
#ifndef PTCAP_UTIL_ERROR_H
#define PTCAP_UTIL_ERROR_H

/*
 * Record why this thread's operation failed, and return -errnum. The text is
 * for the user: what failed, the cause, and the remedy if there is one. %m
 * stands for strerror(errnum). error_text() may be one of the arguments.
 */
int fail(int errnum, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The analyser does not look into variadic functions, and would take a failure for success. */
#ifdef __clang_analyzer__
#define fail(...) ({ int err_ = fail(__VA_ARGS__); __builtin_assume(err_ < 0); err_; })
#endif

/* The text of this thread's last fail(). */
const char *error_text(void);

/* Tell the user of something that does not end the command. Any thread may call it. */
void warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A warning that -q does not hide, for what defeats a capture: a trigger that can no longer fire. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Warnings and notices are dropped until a handler is set. */
void warning_set_handler(void (*handler)(const char *text));

/* From now on only notices reach the handler. */
void warning_mute(void);

#endif
