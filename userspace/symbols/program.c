// SPDX-License-Identifier: GPL-2.0
/* Finds a target's executable and libraries, inside its mount namespace. */
#include "symbols/program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/array.h"
#include "util/door.h"
#include "util/error.h"
#include "util/lines.h"
#include "util/process.h"
#include "util/sysfile.h"

#define PROC_PATH_SIZE 96
#define LIBRARY_PATH "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib:/lib64:/lib"
/* These are the kernel's limits on "#!" lines. */
#define SCRIPT_LINE_SIZE 256
#define MAX_SCRIPT_DEPTH 4

static void format_root(const struct program *program, char root[PROC_PATH_SIZE])
{
	root[0] = '\0';
	if (program->pid)
		snprintf(root, PROC_PATH_SIZE, "/proc/%d/root", program->pid);
}

static int open_in_target(const struct program *program, const char *path)
{
	char root[PROC_PATH_SIZE];

	format_root(program, root);
	return door_open(root, path, DOOR_BINARY);
}

/* Takes over @fd, which is what the door returned for @name, and so may be an error. */
static int adopt(struct program *program, int fd, const char *name, struct binary **binary)
{
	struct binary_set *set = program->set;
	char root[PROC_PATH_SIZE], *path;
	struct stat stat = { 0 };
	int err;

	if (fd < 0)
		return door_explain(fd, name, DOOR_BINARY);
	fstat(fd, &stat);
	for (size_t i = 0; i < set->count; i++) {
		if (binary_is_version(set->binaries[i], &stat)) {
			*binary = set->binaries[i];
			close(fd);
			return 0;
		}
	}
	path = door_path_of(fd);
	format_root(program, root);
	err = binary_open(fd, root, path ? path : name, binary);
	free(path);
	if (!err)
		*ARRAY_APPEND(set->binaries, set->count) = *binary;
	return err;
}

/* A script's executable is its interpreter, which "env" looks up in turn. */
static int open_command(struct program *program, const char *command, int depth,
			struct binary **binary)
{
	char line[SCRIPT_LINE_SIZE] = "", *rest, *word;
	char *path = process_find_command(command);
	int fd;

	if (!path)
		return fail(ENOENT, "cannot look for functions in %s: %s", command,
			    strchr(command, '/') ? "there is no such file" : "it is not in PATH");
	fd = door_open(NULL, path, DOOR_BINARY);
	free(path);
	if (fd < 0 || depth == MAX_SCRIPT_DEPTH || pread(fd, line, sizeof(line) - 1, 0) < 2 ||
	    strncmp(line, "#!", 2) != 0)
		return adopt(program, fd, command, binary);

	close(fd);
	*strchrnul(line, '\n') = '\0';
	word = strtok_r(line + 2, " \t", &rest);
	if (word && !strcmp(lbasename(word), "env")) {
		do
			word = strtok_r(NULL, " \t", &rest);
		while (word && (word[0] == '-' || strchr(word, '=')));
	}
	if (!word)
		return fail(ENOEXEC, "the script %s names no interpreter", command);
	return open_command(program, word, depth + 1, binary);
}

int program_find_executable(struct program *program)
{
	if (program->executable)
		return 0;
	if (program->command)
		return open_command(program, program->command, 0, &program->executable);
	if (!program->pid)
		return fail(EINVAL, "there is no one program to search: add @BINARY or @kernel");
	return adopt(program, door_open_link("/proc/%d/exe", program->pid), "the target's executable",
		     &program->executable);
}

static void add_library(struct program *program, int fd, const char *path)
{
	struct binary *binary = NULL;

	if (adopt(program, fd, path, &binary) || binary == program->executable)
		return;
	for (size_t i = 0; i < program->nr_libraries; i++)
		if (program->libraries[i] == binary)
			return;
	*ARRAY_APPEND(program->libraries, program->nr_libraries) = binary;
}

static bool maps_code_file(struct process_map map)
{
	return map.name[0] == '/' && (map.prot & PROT_EXEC);
}

static int open_mapped(const struct program *program, struct process_map map)
{
	/* This finds a file that was replaced since, but needs privilege. */
	int fd = door_open_link("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, program->pid, map.start,
				map.end);

	return fd >= 0 ? fd : open_in_target(program, map.name);
}

static void add_mapped_library(struct program *program, struct process_map map)
{
	if (maps_code_file(map))
		add_library(program, open_mapped(program, map), map.name);
}

int program_open_mapping(struct program *program, const struct process_map *map,
			 struct binary **binary)
{
	return adopt(program, open_mapped(program, *map), map->name, binary);
}

int program_find_code(struct program *program, uint64_t address, struct binary **binary,
		      uint64_t *offset)
{
	int err = fail(ENOENT, "the code there is in no file");

	for_each_line(line, sysfile_open("/proc/%d/maps", program->pid)) {
		struct process_map map = process_parse_map(line.text);

		if (address < map.start || address >= map.end || !maps_code_file(map))
			continue;
		*offset = address - map.start + map.offset;
		err = program_open_mapping(program, &map, binary);
	}
	return err;
}

/* A line of ld.so --list: "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)" */
static void add_listed_library(struct program *program, char *line)
{
	char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
	char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t ");

	if (!end || end <= path || !strchr(path, '/'))
		return;
	end[-1] = '\0';
	add_library(program, door_open(NULL, path, DOOR_BINARY), path);
}

/* Only the command's own dynamic linker knows all the rules by which it finds libraries. */
static void ask_dynamic_linker(struct program *program)
{
	char *linker = binary_interpreter(program->executable);
	char *argv[] = { linker, "--list", program->executable->path, NULL };
	posix_spawn_file_actions_t actions;
	int pipe_fds[2], err;
	pid_t pid;

	if (!linker || pipe2(pipe_fds, O_CLOEXEC)) {
		free(linker);
		return;
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, pipe_fds[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawn(&pid, linker, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(pipe_fds[1]);
	for_each_line(line, fdopen(pipe_fds[0], "r"))
		add_listed_library(program, line.text);
	if (!err)
		waitpid(pid, NULL, 0);
	free(linker);
}

void program_find_libraries(struct program *program)
{
	if (program->libraries_found)
		return;
	program->libraries_found = true;
	if (program->command) {
		ask_dynamic_linker(program);
		return;
	}
	for_each_line(line, sysfile_open("/proc/%d/maps", program->pid))
		add_mapped_library(program, process_parse_map(line.text));
}

/* "libc", "libc.so" and "libc.so.6" all name libc.so.6. */
static bool names_file(const char *name, const char *file)
{
	size_t length = strlen(name);
	const char *rest = file + length;

	if (strncmp(name, file, length) != 0)
		return false;
	if (!strncmp(rest, ".so", strlen(".so")))
		rest += strlen(".so");
	return !*rest || (*rest == '.' && strstr(file, ".so") && !rest[strspn(rest, ".0123456789")]);
}

static bool names_binary(const char *name, const struct binary *binary)
{
	return name[0] == '/' ? !strcmp(name, binary->path) :
				names_file(name, lbasename(binary->path));
}

static struct binary *find_loaded(struct program *program, const char *name)
{
	if (program_find_executable(program))
		return NULL;
	if (names_binary(name, program->executable))
		return program->executable;
	program_find_libraries(program);
	for (size_t i = 0; i < program->nr_libraries; i++)
		if (names_binary(name, program->libraries[i]))
			return program->libraries[i];
	return NULL;
}

/* A relative path starts in our working directory, or failing that in the target's. */
static int open_path(struct program *program, const char *name, struct binary **binary)
{
	int fd = -ENOENT;

	if (!program->pid || name[0] == '/')
		return adopt(program, open_in_target(program, name), name, binary);
	for (int i = 0; i < 2 && fd < 0; i++) {
		char link[PROC_PATH_SIZE], directory[PATH_MAX] = "", *path;

		snprintf(link, sizeof(link), "/proc/%d/cwd", program->pid);
		if (readlink(i ? link : "/proc/self/cwd", directory, sizeof(directory) - 1) < 0)
			continue;
		path = concat(directory, "/", name, NULL);
		fd = open_in_target(program, path);
		free(path);
	}
	return adopt(program, fd, name, binary);
}

static struct binary *search_directory(struct program *program, const char *path, const char *name)
{
	struct binary *binary = NULL;
	char root[PROC_PATH_SIZE];
	struct dirent *entry;
	DIR *directory;

	format_root(program, root);
	directory = door_list(root, path);
	if (!directory)
		return NULL;
	while (!binary && (entry = readdir(directory))) {
		char *file;

		if (!names_file(name, entry->d_name))
			continue;
		file = concat(path, "/", entry->d_name, NULL);
		open_path(program, file, &binary);
		free(file);
	}
	closedir(directory);
	return binary;
}

static struct binary *find_installed(struct program *program, const char *name)
{
	char *list = concat(process_search_path(), ":" LIBRARY_PATH, NULL), *rest = list;
	struct binary *binary = NULL;

	while (!binary && rest)
		binary = search_directory(program, strsep(&rest, ":"), name);
	free(list);
	return binary;
}

int program_find_binary(struct program *program, const char *name, struct binary **binary)
{
	bool is_path = strchr(name, '/');
	int err;

	/* The path may have been given to another file since the process mapped it. */
	*binary = !is_path || program->pid ? find_loaded(program, name) : NULL;
	if (*binary)
		return 0;
	err = open_path(program, name, binary);
	if (!err || is_path)
		return err;
	*binary = find_installed(program, name);
	if (!*binary)
		return fail(ENOENT, "found no executable or library named %s: give its path", name);
	return 0;
}

void program_free(struct program *program)
{
	free(program->libraries);
}

void binary_set_free(struct binary_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		binary_close(set->binaries[i]);
	free(set->binaries);
	*set = (struct binary_set){ 0 };
}
