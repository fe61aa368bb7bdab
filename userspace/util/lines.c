// SPDX-License-Identifier: GPL-2.0
#include "util/lines.h"

#include <stdlib.h>
#include <string.h>

bool lines_next(struct lines *lines)
{
	if (!lines->file || getline(&lines->text, &lines->size, lines->file) <= 0)
		return false;
	*strchrnul(lines->text, '\n') = '\0';
	return true;
}

void lines_close(struct lines *lines)
{
	free(lines->text);
	if (lines->file)
		fclose(lines->file);
}
