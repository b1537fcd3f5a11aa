/* pprof's gzipped protocol buffer. The format needs only two wire types, so they are written here.
 * Fields may come in any order, which lets each string and location go out when it is first used.
 */
#include "render/formats.h"

#include "render/buffer.h"
#include "render/escape.h"
#include "render/formats/profile.h"
#include "report/json.h"

#include <string.h>

/* Field numbers of profile.proto. */
/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DEFAULT_SAMPLE_TYPE = 14 };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES,
       MAPPING_HAS_LINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
/* clang-format on */

enum {
    ONLY_MAPPING = 1
};

struct profile {
    FILE *out;
    struct arena arena;
    json_t *strings, *functions, *locations; /* each from a key to its id */
};

static void put_varint(FILE *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        fputc((int)(value & 0x7F) | 0x80, out);
    fputc((int)value, out);
}

static void put_number(FILE *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3 | WIRE_NUMBER);
    put_varint(out, value);
}

static void put_bytes(FILE *out, unsigned field, const char *bytes, size_t size)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, size);
    fwrite(bytes, 1, size, out);
}

static void put_message(struct profile *profile, FILE *out, unsigned field, struct buffer *message)
{
    const char *bytes = buffer_close(message, &profile->arena);
    put_bytes(out, field, bytes, message->size);
}

/* Value types, labels and lines are all messages of two numbers, in fields 1 and 2. */
static void put_pair(struct profile *profile, FILE *out, unsigned field, uint64_t first,
                     uint64_t second)
{
    struct buffer pair;
    put_number(buffer_open(&pair), 1, first);
    put_number(pair.stream, 2, second);
    put_message(profile, out, field, &pair);
}

/* Gives keys the numbers from `first` on. True if this one is new. */
static bool number(json_t *table, const char *key, uint64_t first, uint64_t *id)
{
    const json_t *known = json_object_get(table, key);
    *id = known ? (uint64_t)json_integer_value(known) : first + json_object_size(table);
    if (!known && json_object_set_new_nocheck(table, key, json_of_count(*id)))
        out_of_memory();
    return !known;
}

static uint64_t string_id(struct profile *profile, const char *text)
{
    uint64_t id;
    if (number(profile->strings, text, 0, &id)) {
        text = printable(&profile->arena, text);
        put_bytes(profile->out, PROFILE_STRING, text, strlen(text));
    }
    return id;
}

static uint64_t function_id(struct profile *profile, const struct frame *frame)
{
    uint64_t name = string_id(profile, frame_name(&profile->arena, frame)), id;
    uint64_t file = string_id(profile, or_else(frame->file, or_else(frame->module, "")));
    const char *key = arena_printf(&profile->arena, "%zu %zu", (size_t)name, (size_t)file);
    if (number(profile->functions, key, 1, &id)) {
        struct buffer function;
        put_number(buffer_open(&function), FUNCTION_ID, id);
        put_number(function.stream, FUNCTION_NAME, name);
        put_number(function.stream, FUNCTION_FILE, file);
        put_message(profile, profile->out, PROFILE_FUNCTION, &function);
    }
    return id;
}

static uint64_t location_id(struct profile *profile, const struct frame *frame)
{
    uint64_t id;
    if (number(profile->locations, arena_printf(&profile->arena, "%p", (const void *)frame), 1,
               &id)) {
        struct buffer location;
        put_number(buffer_open(&location), LOCATION_ID, id);
        put_number(location.stream, LOCATION_MAPPING, ONLY_MAPPING);
        put_pair(profile, location.stream, LOCATION_LINE, function_id(profile, frame), frame->line);
        put_message(profile, profile->out, PROFILE_LOCATION, &location);
    }
    return id;
}

static void put_label(struct profile *profile, FILE *sample, const char *key, const char *text)
{
    if (!text)
        return;
    uint64_t key_id = string_id(profile, key);
    put_pair(profile, sample, SAMPLE_LABEL, key_id, string_id(profile, text));
}

static const char *label_of(struct profile *profile, int value)
{
    return value < 0 ? NULL : arena_printf(&profile->arena, "%d", value);
}

static void put_sample(struct profile *profile, const struct process *process,
                       const struct usage *usage, size_t innermost)
{
    static const struct frame unknown = {.function = "unknown"};
    const uint64_t values[] = {usage->total_count, usage->total_bytes, usage->live_count,
                               usage->live_bytes,  usage->peak_count,  usage->peak_bytes};
    struct buffer buffer;
    FILE *sample = buffer_open(&buffer);
    for (size_t i = innermost; i < usage->trace.stack.count; i++)
        put_number(sample, SAMPLE_LOCATION, location_id(profile, usage->trace.stack.items[i]));
    if (!usage->trace.stack.count)
        put_number(sample, SAMPLE_LOCATION, location_id(profile, &unknown));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        put_number(sample, SAMPLE_VALUE, values[i]);
    put_label(profile, sample, "call", usage->trace.call);
    put_label(profile, sample, "resource", resource_names[usage->resource]);
    put_label(profile, sample, "pool", usage->pool);
    put_label(profile, sample, "device", label_of(profile, usage->device));
    put_label(profile, sample, "pid", label_of(profile, process->pid));
    put_label(profile, sample, "rank", label_of(profile, process->rank));
    put_message(profile, profile->out, PROFILE_SAMPLE, &buffer);
}

static void put_header(struct profile *profile, const struct report *report)
{
    static const char *const types[] = {"alloc_objects", "alloc_space",  "inuse_objects",
                                        "inuse_space",   "peak_objects", "peak_space"};
    string_id(profile, "");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        uint64_t name = string_id(profile, types[i]);
        put_pair(profile, profile->out, PROFILE_SAMPLE_TYPE, name,
                 string_id(profile, i % 2 ? "bytes" : "count"));
    }
    put_number(profile->out, PROFILE_DEFAULT_SAMPLE_TYPE, string_id(profile, "inuse_space"));
    if (report->processes.count)
        put_number(profile->out, PROFILE_TIME, report->processes.items->began);

    /* It tells pprof that everything has its name, so that it looks for no binary. */
    struct buffer mapping;
    put_number(buffer_open(&mapping), MAPPING_ID, ONLY_MAPPING);
    put_number(mapping.stream, MAPPING_FILE, string_id(profile, "cumemtrace"));
    put_number(mapping.stream, MAPPING_HAS_FUNCTIONS, true);
    put_number(mapping.stream, MAPPING_HAS_FILES, true);
    put_number(mapping.stream, MAPPING_HAS_LINES, true);
    put_message(profile, profile->out, PROFILE_MAPPING, &mapping);
}

void render_pprof(FILE *out, const struct report *report, const struct render_settings *settings)
{
    struct buffer whole;
    struct profile profile = {.out = buffer_open(&whole),
                              .strings = json_object(),
                              .functions = json_object(),
                              .locations = json_object()};
    put_header(&profile, report);
    EACH (usage, report->usage) {
        if (is_profiled(usage))
            put_sample(&profile, &report->processes.items[usage->process], usage,
                       innermost_profiled(&usage->trace, settings));
        arena_free(&profile.arena);
    }
    const unsigned char *packed = buffer_close_gzipped(&whole, &profile.arena);
    fwrite(packed, 1, whole.size, out);
    json_decref(profile.strings);
    json_decref(profile.functions);
    json_decref(profile.locations);
    arena_free(&profile.arena);
}
