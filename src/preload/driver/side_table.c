#include "preload/driver/side_table.h"

#include "preload/process/tracer.h"
#include "preload/system/events.h"

#include <stdlib.h>

/* The linker gathers the tables' addresses between these. */
extern struct side_table *const first_table[] __asm__("__start_cmt_side_tables");
extern struct side_table *const past_last_table[] __asm__("__stop_cmt_side_tables");

/* The entries are abandoned, since another thread may have been changing them. */
static void empty_in_child(void)
{
    for (struct side_table *const *table = first_table; table < past_last_table; table++)
        **table = (struct side_table){0};
}
ON_EVENT(PROCESS_FORKED, empty_in_child);

static void empty_after_detach(void)
{
    for (struct side_table *const *table = first_table; table < past_last_table; table++)
        for (struct side_entry *entry; (entry = (*table)->entries);) {
            side_detach(*table, entry);
            free(entry);
        }
}
ON_EVENT(TRACER_STOPPED, empty_after_detach);

static void note_loss(void)
{
    struct ledger *ledger = tracer_ledger();
    if (ledger)
        ledger_note(ledger, NOTE_LOST, "graphs and shared or mapped memory");
}

static struct side_entry **recent_for(struct side_table *table, uint64_t key)
{
    return &table->recent[key * 0x9e3779b97f4a7c15U >> (64 - SIDE_RECENT_BITS)];
}

__attribute__((noinline)) static struct side_entry *search(const struct side_table *table,
                                                           uint64_t key)
{
    struct side_entry *entry;
    HASH_FIND(hh, table->entries, &key, sizeof key, entry);
    return entry;
}

EVERY_CALL void *side_find(struct side_table *table, uint64_t key)
{
    struct side_entry **recent = recent_for(table, key);
    if (!*recent || (*recent)->key != key)
        *recent = search(table, key);
    return *recent;
}

void *side_add(struct side_table *table, uint64_t key, size_t size)
{
    int saved = errno;
    struct side_entry *entry = calloc(1, size);
    if (entry) {
        entry->key = key;
        HASH_ADD(hh, table->entries, key, sizeof key, entry);
    }
    if (!entry || !entry->hh.tbl) {
        free(entry);
        entry = NULL;
        note_loss();
    }
    errno = saved;
    return entry;
}

void *side_resize(void *memory, size_t size)
{
    int saved = errno;
    void *resized = realloc(memory, size);
    if (!resized)
        note_loss();
    errno = saved;
    return resized;
}

void side_detach(struct side_table *table, void *entry)
{
    *recent_for(table, ((struct side_entry *)entry)->key) = NULL;
    HASH_DEL(table->entries, (struct side_entry *)entry);
}

uint64_t side_unique_key(void)
{
    static _Atomic uint64_t last;
    return UINT64_C(1) << 63 | ++last << 32;
}
