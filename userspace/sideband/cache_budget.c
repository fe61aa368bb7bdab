// SPDX-License-Identifier: GPL-2.0
#include "sideband/cache_budget.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"

/* A copy's directories and link take about this much besides. */
#define ENTRY_OVERHEAD (16 << 10)
/* A file is PATH/ID/elf, and generated code has one more directory of its own above those. */
#define OWN_LEVELS 4

struct copy {
	struct build_id id;
	uint64_t size;
	int first_use, last_use;	/* numbers of snapshots */
	char *file, *link;
};

struct cache_budget {
	pthread_mutex_t lock;
	uint64_t limit, size;
	int current;
	struct number_set kept;
	struct copy *copies;	/* oldest first */
	size_t count;
};

struct cache_budget *cache_budget_new(uint64_t limit)
{
	struct cache_budget *budget = xcalloc(1, sizeof(*budget));

	pthread_mutex_init(&budget->lock, NULL);
	budget->limit = limit;
	return budget;
}

static void free_copy(struct copy *copy)
{
	free(copy->file);
	free(copy->link);
}

void cache_budget_free(struct cache_budget *budget)
{
	while (budget->count)
		free_copy(&budget->copies[--budget->count]);
	free(budget->copies);
	free(budget->kept.items);
	free(budget);
}

void cache_budget_advance(struct cache_budget *budget, int current, struct number_set kept)
{
	pthread_mutex_lock(&budget->lock);
	budget->current = current;
	free(budget->kept.items);
	budget->kept = kept;
	pthread_mutex_unlock(&budget->lock);
}

void cache_budget_use(struct cache_budget *budget, struct build_id id)
{
	pthread_mutex_lock(&budget->lock);
	for (size_t i = 0; i < budget->count; i++)
		if (build_id_equal(budget->copies[i].id, id))
			budget->copies[i].last_use = budget->current;
	pthread_mutex_unlock(&budget->lock);
}

/* The cache's own directory is never empty, so the climb ends below it. */
static void remove_copy(struct copy *copy)
{
	unlink(copy->link);
	for (int level = 0; level < OWN_LEVELS && !remove(copy->file); level++)
		*strrchr(copy->file, '/') = '\0';
	free_copy(copy);
}

static bool is_needed(const struct cache_budget *budget, const struct copy *copy)
{
	const struct number_set *kept = &budget->kept;
	size_t at = BISECT(i, kept->count, kept->items[i] < copy->first_use);

	return copy->last_use == budget->current ||
	       (at < kept->count && kept->items[at] <= copy->last_use);
}

bool cache_budget_make_room(struct cache_budget *budget, uint64_t size)
{
	size_t kept = 0;
	bool fits;

	size += ENTRY_OVERHEAD;
	pthread_mutex_lock(&budget->lock);
	for (size_t i = 0; i < budget->count; i++) {
		struct copy *copy = &budget->copies[i];

		if (budget->size + size <= budget->limit || is_needed(budget, copy)) {
			budget->copies[kept++] = *copy;
			continue;
		}
		budget->size -= copy->size;
		remove_copy(copy);
	}
	budget->count = kept;
	fits = budget->size + size <= budget->limit;
	pthread_mutex_unlock(&budget->lock);
	return fits;
}

void cache_budget_add(struct cache_budget *budget, struct build_id id, uint64_t size,
		      const char *file, const char *link)
{
	pthread_mutex_lock(&budget->lock);
	*ARRAY_APPEND(budget->copies, budget->count) = (struct copy){
		id, size + ENTRY_OVERHEAD, budget->current, budget->current, xstrdup(file),
		xstrdup(link) };
	budget->size += size + ENTRY_OVERHEAD;
	pthread_mutex_unlock(&budget->lock);
}
