// SPDX-License-Identifier: GPL-2.0
#include "util/terms.h"

#include <dirent.h>
#include <stdlib.h>

#include "util/array.h"

/* The file says "config1:3", "config:14-17" or "config:0,4-7". */
bool pmu_format(const char *pmu, const char *term, struct pmu_format *format)
{
	char line[PMU_TEXT_SIZE], *text = pmu_read(line, pmu, "format", term);

	*format = (struct pmu_format){ 0 };
	if (strncmp(text, "config", strlen("config")) != 0)
		return false;
	format->word = strtoul(text + strlen("config"), &text, 10);
	while (*text == ':' || *text == ',') {
		unsigned long first = strtoul(text + 1, &text, 10);
		unsigned long last = *text == '-' ? strtoul(text + 1, &text, 10) : first;

		for (; first <= last && first < 64; first++)
			format->mask |= 1ULL << first;
	}
	return format->mask && format->word <= 2;
}

char *pmu_terms(const char *pmu)
{
	char path[PATH_MAX], *list = xstrdup("");
	struct dirent **entries = NULL;
	int count = scandir(pmu_path(path, pmu, "format", ""), &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			list = reconcat(list, list, *list ? ", " : "", entries[i]->d_name, NULL);
		free(entries[i]);
	}
	free(entries);
	return list;
}
