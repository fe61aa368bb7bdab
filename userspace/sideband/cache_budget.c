// SPDX-License-Identifier: GPL-2.0
#include "sideband/cache_budget.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"

/* About how much room a copy's directories and link take */
#define ENTRY_OVERHEAD (16 << 10)
/* Removing a copy removes up to this many components of its path: the file and empty parents. */
#define OWN_LEVELS 4

struct copy {
	struct build_id id;
	uint64_t size;
	int first_use, last_use;	/* numbers of snapshots, or 0 if none needs it */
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
	for (size_t i = 0; i < budget->count; i++) {
		struct copy *copy = &budget->copies[i];

		if (!build_id_equal(copy->id, id))
			continue;
		copy->first_use = copy->first_use ?: budget->current;
		copy->last_use = budget->current;
	}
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

/* A build's files go together, since they share a link, and one may be a hard link to another. */
static void remove_build(struct cache_budget *budget, struct build_id id)
{
	size_t kept = 0;

	for (size_t i = 0; i < budget->count; i++) {
		struct copy *copy = &budget->copies[i];

		if (build_id_equal(copy->id, id)) {
			budget->size -= copy->size;
			remove_copy(copy);
		} else {
			budget->copies[kept++] = *copy;
		}
	}
	budget->count = kept;
}

bool cache_budget_make_room(struct cache_budget *budget, uint64_t size)
{
	bool fits;

	size += ENTRY_OVERHEAD;
	pthread_mutex_lock(&budget->lock);
	for (size_t i = 0; i < budget->count && budget->size + size > budget->limit;) {
		if (is_needed(budget, &budget->copies[i]))
			i++;
		else
			remove_build(budget, budget->copies[i].id);
	}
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
