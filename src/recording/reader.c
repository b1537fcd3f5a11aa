#include "recording/reader.h"

#include "common/clock.h"
#include "recording/references.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The bytes of a recording, which its process may still be changing. */
struct source {
    const char *path;
    const struct rec_header *header;
    size_t size;
    int descriptor; /* or -1 */
    enum process_state state;
    uint64_t patience_ends; /* for records that are being written */
};

static bool is_changing(const struct source *source)
{
    return source->descriptor >= 0 && source->state != STATE_KILLED &&
           !(source->header->flags & REC_DUMP) && source->header->ending == END_NONE;
}

static bool check_header(struct source *source, struct error *error)
{
    static const char blank[sizeof source->header->magic];
    const struct rec_header *header = source->header;
    size_t magic_size = MIN(source->size, sizeof header->magic);
    if (!source->size || memcmp(header->magic, blank, magic_size) == 0)
        return fail(error,
                    "%s is empty: its process could not write to it (a full disk, or ulimit -f?) "
                    "or was killed as it began",
                    source->path);
    if (memcmp(header->magic, REC_MAGIC, magic_size) != 0)
        return fail(error, "%s is not a cumemtrace recording", source->path);
    if (source->size < REC_HEADER_SIZE)
        return fail(error, "%s is truncated: it ends within its header", source->path);
    if (header->version > REC_VERSION)
        return fail(error,
                    "%s is from a newer cumemtrace (format %" PRIu32
                    "; this one reads up to %d): upgrade to read it",
                    source->path, header->version, REC_VERSION);
    if (!header->version || header->ending > END_EXEC || header->size < REC_HEADER_SIZE)
        return fail(error, "%s is damaged: its header makes no sense", source->path);
    source->state = identity_state(header, source->descriptor);
    return true;
}

/* A running process may have grown the file since it was mapped here. */
static bool may_be_short(const struct source *source)
{
    struct stat now;
    return (source->header->flags & REC_ABANDONED) ||
           (source->descriptor >= 0 && fstat(source->descriptor, &now) == 0 &&
            (size_t)now.st_size > source->size);
}

static bool has_counters(uint32_t table)
{
    return table != TABLE_TEXT && table != TABLE_FRAMES;
}

/* Another version's records may be shorter or longer, but each begins with an aligned counter. */
static bool has_sound_records(const struct rec_chunk *chunk)
{
    if (!has_counters(chunk->table))
        return chunk->record_size == rec_record_size(chunk->table);
    return chunk->record_size && chunk->record_size % sizeof(uint32_t) == 0;
}

/* The chunk at *offset, which moves past it; null where no whole chunk is left. */
static const struct rec_chunk *next_chunk(const struct source *source, uint64_t *offset)
{
    uint64_t end = MIN(__atomic_load_n(&source->header->size, __ATOMIC_ACQUIRE), source->size);
    if (*offset + sizeof(struct rec_chunk) > end)
        return NULL;
    const struct rec_chunk *chunk = (const void *)((const char *)source->header + *offset);
    uint64_t size = sizeof *chunk + (uint64_t)chunk->record_size * chunk->capacity;
    if (chunk->table >= REC_MAX_TABLES || !has_sound_records(chunk) || size % sizeof(uint64_t) ||
        size > end - *offset)
        return NULL;
    *offset += size;
    return chunk;
}

static bool check_chunks(const struct source *source, struct error *error)
{
    uint64_t size = __atomic_load_n(&source->header->size, __ATOMIC_ACQUIRE);
    uint64_t offset = REC_HEADER_SIZE;
    while (next_chunk(source, &offset))
        continue;
    if (offset >= size || may_be_short(source))
        return true;
    if (size > source->size)
        return fail(error, "%s is truncated: it has %zu of its %" PRIu64 " bytes", source->path,
                    source->size, size);
    return fail(error, "%s is damaged at byte %" PRIu64, source->path, offset);
}

/* False if the record stayed in the middle of a change, as when its writer was killed there. */
static bool copy_record(const struct source *source, void *to, const void *from, size_t size)
{
    const uint32_t *sequence = from;
    for (unsigned attempt = 1;; attempt++) {
        uint32_t before = __atomic_load_n(sequence, __ATOMIC_ACQUIRE);
        memcpy(to, from, size);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (before % 2 == 0 && before == __atomic_load_n(sequence, __ATOMIC_RELAXED))
            return true;
        if (!is_changing(source))
            return false;
        if (attempt % 64 == 0) {
            if (clock_ns(CLOCK_MONOTONIC) > source->patience_ends)
                return false;
            sched_yield();
        }
    }
}

/* The fields that a short record lacks stay zero, and those that we do not know are left out. */
static void copy_records(const struct source *source, const struct rec_chunk *chunk, char *to,
                         size_t count)
{
    const char *from = (const char *)(chunk + 1);
    size_t ours = rec_record_size(chunk->table), theirs = chunk->record_size;
    if (!has_counters(chunk->table)) {
        memcpy(to, from, count * ours);
        return;
    }
    /* Half a block would be a false one. Half a change to a counter is off by one call. */
    for (size_t i = 0; i < count; i++)
        if (!copy_record(source, to + i * ours, from + i * theirs, MIN(ours, theirs)) &&
            chunk->table == TABLE_BLOCKS)
            memset(to + i * ours, 0, ours);
}

static size_t capacity_of(const struct source *source, enum rec_table table)
{
    size_t capacity = 0;
    uint64_t offset = REC_HEADER_SIZE;
    for (const struct rec_chunk *chunk; (chunk = next_chunk(source, &offset));)
        capacity += chunk->table == table ? chunk->capacity : 0;
    return capacity;
}

/* Null if memory ran out. There is always a zeroed record past the last, which ends the text. */
static void *read_table(const struct source *source, enum rec_table table, size_t *count,
                        uint64_t *damage)
{
    size_t size = rec_record_size(table), done = 0;
    size_t stated = __atomic_load_n(&source->header->counts[table], __ATOMIC_ACQUIRE);
    size_t capacity = capacity_of(source, table);
    size_t wanted = MIN(stated, capacity), least = table == TABLE_TOTALS ? 2 : 1;
    char *items = calloc(MAX(wanted, least) + 1, size);
    if (!items)
        return NULL;
    uint64_t offset = REC_HEADER_SIZE;
    for (const struct rec_chunk *chunk; done < wanted && (chunk = next_chunk(source, &offset));) {
        if (chunk->table != table)
            continue;
        size_t taken = MIN(chunk->capacity, wanted - done);
        copy_records(source, chunk, items + done * size, taken);
        done += taken;
    }
    memset(items, 0, size);
    *damage += stated - done;
    *count = MAX(done, least);
    return items;
}

/* The ledger's tables from the last to the first, since records mostly refer to earlier ones, which
 * are then at least as new. The history's follow in their own order. */
static bool read_tables(struct recording *recording, const struct source *source)
{
    for (int step = 0; step < TABLE_COUNT; step++) {
        int table = step <= TABLE_BALANCES ? TABLE_BALANCES - step : step;
        void *items = NULL;
        switch ((enum rec_table)table) {
#define READ_TABLE(id, field, type)                                                          \
    case TABLE_##id:                                                                         \
        items = read_table(source, TABLE_##id, &recording->field.count, &recording->damage); \
        recording->field.items = items;                                                      \
        break;
            REC_TABLES(READ_TABLE)
        default:
            break;
        }
        if (!items)
            return false;
    }
    return true;
}

static uint64_t time_now(const struct recording *recording)
{
    const struct rec_header *header = &recording->header;
    uint64_t now = header->ended_at, wall = clock_ns(CLOCK_REALTIME);
    if (!now && recording->state == STATE_RUNNING && wall > header->began)
        now = wall - header->began;
    return MAX(now, recording_totals(recording)->last_time);
}

static bool read_source(struct recording *recording, struct source *source, struct error *error)
{
    *recording = (struct recording){0};
    if (!check_header(source, error) || !check_chunks(source, error))
        return false;
    bool was_changing = is_changing(source);
    source->patience_ends = clock_ns(CLOCK_MONOTONIC) + 2 * NS_PER_SECOND;
    recording->header = *source->header;
    recording->state = source->state;
    recording->path = strdup(source->path);
    if (!recording->path || !read_tables(recording, source)) {
        recording_close(recording);
        return fail(error, "%s does not fit in memory", source->path);
    }
    references_check(recording);
    if (was_changing || may_be_short(source))
        recording->damage = 0;
    recording->now = time_now(recording);
    return true;
}

bool recording_parse(struct recording *recording, const char *path, const void *bytes, size_t size,
                     struct error *error)
{
    struct source source = {.path = path, .header = bytes, .size = size, .descriptor = -1};
    return read_source(recording, &source, error);
}

static bool map_source(struct source *source, const char *path, struct error *error)
{
    /* Without O_NONBLOCK, a named pipe would hang the open. */
    *source = (struct source){.path = path};
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
        return fail(error, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a cumemtrace recording: it is no regular file", path);
    if (!status.st_size)
        return true;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, source->descriptor, 0);
    if (bytes == MAP_FAILED)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    source->header = bytes;
    source->size = (size_t)status.st_size;
    return true;
}

static void unmap_source(const struct source *source)
{
    if (source->header)
        munmap((void *)source->header, source->size);
    if (source->descriptor >= 0)
        close(source->descriptor);
}

bool recording_open(struct recording *recording, const char *path, struct error *error)
{
    struct source source;
    *recording = (struct recording){0};
    bool read = map_source(&source, path, error) && read_source(recording, &source, error);
    unmap_source(&source);
    return read;
}

bool recording_peek(const char *path, struct rec_header *header, enum process_state *state,
                    struct error *error)
{
    struct source source;
    bool read = map_source(&source, path, error) && check_header(&source, error) && source.header;
    if (read) {
        *header = *source.header;
        *state = source.state;
    }
    unmap_source(&source);
    return read;
}

static void visit_accounts(const struct source *source, account_visitor *visit, void *argument)
{
    size_t index = 0,
           count = __atomic_load_n(&source->header->counts[TABLE_ACCOUNTS], __ATOMIC_ACQUIRE);
    uint64_t offset = REC_HEADER_SIZE;
    for (const struct rec_chunk *chunk; (chunk = next_chunk(source, &offset));)
        for (size_t i = 0; chunk->table == TABLE_ACCOUNTS && i < chunk->capacity && index < count;
             i++) {
            struct rec_account account = {0};
            copy_record(source, &account, (const char *)(chunk + 1) + i * chunk->record_size,
                        MIN(sizeof account, chunk->record_size));
            visit(argument, index++, &account);
        }
}

bool recording_visit_accounts(const char *path, struct rec_totals *totals, account_visitor *visit,
                              void *argument)
{
    struct source source;
    struct error error;
    struct rec_totals *table = NULL;
    if (map_source(&source, path, &error) && check_header(&source, &error) &&
        source.state == STATE_RUNNING) {
        size_t count;
        uint64_t damage = 0;
        source.patience_ends = clock_ns(CLOCK_MONOTONIC) + 2 * NS_PER_SECOND;
        table = read_table(&source, TABLE_TOTALS, &count, &damage);
    }
    bool is_read = table;
    if (is_read) {
        *totals = table[1];
        visit_accounts(&source, visit, argument);
    }
    free(table);
    unmap_source(&source);
    return is_read;
}

void recording_close(struct recording *recording)
{
#define FREE_TABLE(id, field, type) free(recording->field.items);
    REC_TABLES(FREE_TABLE)
    free(recording->path);
    *recording = (struct recording){0};
}
