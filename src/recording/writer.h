/* Writes a recording through a shared mapping. It takes no lock: one thread at a time may call it.
 * It holds no descriptor, so the program may close all of its own. */
#ifndef CMT_WRITER_H
#define CMT_WRITER_H

#include "recording/format.h"

#include <limits.h>
#include <stddef.h>

struct writer_table {
    char **chunks; /* their first records */
    uint32_t chunk_count;
};

struct writer {
    struct rec_header *header;
    struct writer_table tables[TABLE_COUNT];
    struct writer_extent *extents; /* the mappings, newest first */
    char *next;                    /* room for chunks in the newest */
    size_t left;
    bool in_file; /* false from the moment that the file cannot be mapped or cannot grow */
    uint64_t device, inode;
    char path[PATH_MAX];
};

/* Takes over the descriptor of the empty file at `path`. With -1, or if the file is of no use,
 * the recording is kept in memory. False if there is none of that either. */
bool writer_open(struct writer *writer, int descriptor, const char *path);
void writer_close(struct writer *writer);

/* Adds `count` adjacent zeroed records and gives the first one's index, or 0 if there is no room.
 * Records never move. */
uint32_t writer_add(struct writer *writer, enum rec_table table, uint32_t count);

/* A chunk holds 1 << shift records. For a named table, the compiler works that out. */
static inline uint32_t writer_shift(enum rec_table table)
{
    const uint32_t chunk_bytes = 16 * 1024;
    return 31 - (uint32_t)__builtin_clz(chunk_bytes / rec_record_size(table));
}

static inline void *writer_at(const struct writer *writer, enum rec_table table, uint32_t index)
{
    uint32_t shift = writer_shift(table);
    size_t place = index & ((1U << shift) - 1);
    return writer->tables[table].chunks[index >> shift] + place * rec_record_size(table);
}

/* Includes the empty record 0. */
static inline uint32_t writer_count(const struct writer *writer, enum rec_table table)
{
    return writer->header->counts[table];
}

/* Every change to a record stands between these two. A plain increment is one instruction, where an
 * atomic store takes three; the fences keep the compiler from joining or moving it. */
static inline void record_begin(uint32_t *sequence)
{
    ++*sequence;
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void record_end(uint32_t *sequence)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
    ++*sequence;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Overwrites a record with a whole new one, but for its sequence counter. */
void writer_put(struct writer *writer, enum rec_table table, uint32_t index, const void *record);
/* Adds a record and gives its index, or 0. */
uint32_t writer_append(struct writer *writer, enum rec_table table, const void *record);
/* Adds text, cut to REC_MAX_TEXT, and gives its offset, or 0. */
uint32_t writer_text(struct writer *writer, const char *text);

/* A copy of the whole recording in a new mapping of header->size bytes, or null. Signal-safe. */
struct rec_header *writer_copy(const struct writer *writer);

#endif
