/* A hash table of records that start with an id. */
#include "git.h"

enum { FIRST_SLOTS = 64 };

static void **slot_for(const struct atl_git_table *table, const git_oid *id)
{
	size_t at;

	memcpy(&at, id->id, sizeof(at));
	for (;; at++) {
		void **slot = &table->slots[at & (table->slot_count - 1)];

		if (!*slot || atl_git2()->oid_equal(*slot, id))
			return slot;
	}
}

static void grow(struct atl_git_table *table)
{
	free(table->slots);
	table->slot_count = table->slot_count ? 2 * table->slot_count : FIRST_SLOTS;
	table->slots = atl_alloc(table->slot_count * sizeof(*table->slots));
	atl_each (record, &table->records)
		*slot_for(table, *record) = *record;
}

void *atl_git_table_find(const struct atl_git_table *table, const git_oid *id)
{
	return table->slots ? *slot_for(table, id) : NULL;
}

void *atl_git_table_get(struct atl_git_table *table, const git_oid *id, size_t size)
{
	if (2 * table->records.len >= table->slot_count)
		grow(table);
	void **slot = slot_for(table, id);

	if (!*slot) {
		*slot = memcpy(atl_alloc(size), id, sizeof(*id));
		*atl_push(&table->records) = *slot;
	}
	return *slot;
}

void atl_git_table_release(struct atl_git_table *table)
{
	atl_each (record, &table->records)
		free(*record);
	free(table->records.at);
	free(table->slots);
	*table = (struct atl_git_table){ 0 };
}
