/* Reads a report that anyone may have edited. Unknown fields are passed over and absent ones are
 * zero, but no index is trusted. */
#include "common/units.h"
#include "report/fields.h"
#include "report/json.h"
#include "report/outline.h"
#include "report/utf8.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* docs/reports.md states them. Analysis makes no report that comes near them. */
enum {
    MOST_MEMBERS = 1000,
    LONGEST_TEXT = 64 << 10,
    DEEPEST_STACK = 4096,
};

struct reader {
    struct report *report;
    const char *path;
    struct json_text text;
    struct error *error;
    struct arena scratch;
    LIST(struct outline_entry) members;
    LIST(const struct frame *) frames; /* the document's table */
    json_t *seen;                      /* a frame's content to its place in `distinct` */
    LIST(const struct frame *) distinct;
    json_t *pids;     /* a pid to the first process that has it */
    const char *item; /* where the item being read starts, for messages */
};

static size_t line_at(const struct reader *reader, const char *at)
{
    size_t line = 1;
    for (const char *c = reader->text.start; c < at; c++)
        line += *c == '\n';
    return line;
}

static bool reject(struct reader *reader, const char *name, const char *fault)
{
    return fail(reader->error, "%s:%zu: not a valid report: \"%s\" %s", reader->path,
                line_at(reader, reader->item), name, fault);
}

static bool read_fields(struct reader *reader, const struct shape *shape, json_t *object,
                        char *owner);

/* Tools that hold numbers as doubles write large integers with an exponent. */
static bool whole_number(const json_t *json, __int128 least, __int128 most, __int128 *number)
{
    double real = json_real_value(json);
    if (json_is_integer(json))
        *number = json_integer_value(json);
    else if (json_is_real(json) && real == floor(real) && fabs(real) <= 0x1p64)
        *number = MIN((__int128)real, (__int128)UINT64_MAX);
    else
        return false;
    return *number >= least && *number <= most;
}

static bool read_integer(struct reader *reader, const struct field *field, const json_t *json,
                         void *value)
{
    bool narrow = field_size(field) == sizeof(uint32_t);
    bool is_unsigned = field->type == FIELD_UINT32 || field->type == FIELD_UINT64;
    __int128 most = (narrow ? UINT32_MAX : UINT64_MAX) >> !is_unsigned, number;
    __int128 least = is_unsigned || field->type == FIELD_INT_OR_NULL ? 0 : -most - 1;
    if (!whole_number(json, least, most, &number))
        return reject(reader, field->name, "is not a whole number in its range");
    if (narrow)
        *(uint32_t *)value = (uint32_t)number;
    else
        *(uint64_t *)value = (uint64_t)number;
    return true;
}

static bool read_address(struct reader *reader, const struct field *field, const char *text,
                         uint64_t *address)
{
    char *end = NULL;
    errno = 0;
    if (text && text[0] == '0' && text[1] == 'x')
        *address = strtoull(text, &end, 16);
    return (end && !*end && !errno) || reject(reader, field->name, "is not an address like 0x7f00");
}

static bool read_enum(struct reader *reader, const struct field *field, const char *word,
                      unsigned *value)
{
    for (*value = 0; word && *value < field->name_count; ++*value)
        if (field->names[*value] && strcmp(field->names[*value], word) == 0)
            return true;
    *value = 0;
    return reject(reader, field->name, "has a value that this version does not know");
}

/* Equal frames become one, as they are in a report that analysis made. */
static bool read_frame_object(struct reader *reader, json_t *json, const struct frame **frame)
{
    char *key = json_dumps(json, JSON_COMPACT);
    if (!key)
        out_of_memory();
    const json_t *place = json_object_get(reader->seen, key);
    if (!place &&
        json_object_set_new_nocheck(reader->seen, key, json_of_count(reader->distinct.count)))
        out_of_memory();
    free(key);
    if (place) {
        *frame = reader->distinct.items[json_integer_value(place)];
        return true;
    }
    struct frame *fresh = ARENA_NEW(&reader->report->arena, struct frame);
    *frame = *ARENA_PUSH(&reader->scratch, reader->distinct) = fresh;
    return read_fields(reader, &frame_shape, json, (char *)fresh);
}

static bool read_frame(struct reader *reader, const char *name, json_t *json,
                       const struct frame **frame)
{
    __int128 index;
    if (json_is_object(json))
        return read_frame_object(reader, json, frame);
    if (!whole_number(json, 0, (__int128)reader->frames.count - 1, &index))
        return reject(reader, name, "holds neither a frame nor an index into \"frames\"");
    *frame = reader->frames.items[(size_t)index];
    return true;
}

static struct quantity key_of(json_int_t pid)
{
    struct quantity key;
    snprintf(key.text, sizeof key.text, "%" JSON_INTEGER_FORMAT, pid);
    return key;
}

static void index_pids(struct reader *reader)
{
    reader->pids = json_object();
    for (size_t i = reader->report->processes.count; i-- > 0;)
        if (json_object_set_new(reader->pids, key_of(reader->report->processes.items[i].pid).text,
                                json_of_count(i)))
            out_of_memory();
}

/* A report from another tool may have "pids" and no "shares". */
static void read_pids(struct reader *reader, const json_t *pids, struct finding *finding)
{
    if (finding->shares.count)
        return;
    if (!reader->pids)
        index_pids(reader);
    bool alone = json_array_size(pids) == 1;
    for (size_t i = 0; i < json_array_size(pids); i++) {
        json_int_t pid = json_integer_value(json_array_get(pids, i));
        const json_t *process = json_object_get(reader->pids, key_of(pid).text);
        if (process)
            *ARENA_PUSH(&reader->report->arena, finding->shares) =
                (struct share){.process = (size_t)json_integer_value(process),
                               .count = alone ? finding->count : 0,
                               .bytes = alone ? finding->bytes : 0};
    }
}

static bool read_object(struct reader *reader, const struct field *field, json_t *json, void *value)
{
    if (!json_is_object(json))
        return reject(reader, field->name, "holds something other than an object");
    if (field->type == FIELD_POINTER) {
        void **pointer = value;
        if (!*pointer) /* two fields may fill one struct */
            *pointer = arena_alloc(&reader->report->arena, 1, field->shape->size);
        value = *pointer;
    }
    return read_fields(reader, field->shape, json, value);
}

static bool read_value(struct reader *reader, const struct field *field, json_t *json, void *value)
{
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json) || reject(reader, field->name, "is not true or false");
    case FIELD_ADDRESS:
        return read_address(reader, field, json_string_value(json), value);
    case FIELD_REAL:
        *(double *)value = json_number_value(json);
        return json_is_number(json) || reject(reader, field->name, "is not a number");
    case FIELD_TEXT:
        if (!json_is_string(json))
            return reject(reader, field->name, "is not text");
        if (json_string_length(json) > LONGEST_TEXT)
            return reject(reader, field->name, "is longer than the limit of 64 KiB");
        *(const char **)value = utf8_to_bytes(&reader->report->arena, json_string_value(json));
        return true;
    case FIELD_ENUM:
        return read_enum(reader, field, json_string_value(json), value);
    case FIELD_FRAME:
        return read_frame(reader, field->name, json, value);
    case FIELD_STRUCT:
    case FIELD_POINTER:
        return read_object(reader, field, json, value);
    case FIELD_PIDS:
        read_pids(reader, json, value);
        return true;
    case FIELD_RANKS:
        return true;
    default:
        return read_integer(reader, field, json, value);
    }
}

/* As ARENA_PUSH does, so that the list can grow further. */
static bool read_item(struct reader *reader, const struct field *field, json_t *json, void *value)
{
    size_t size = field_size(field);
    struct any_list list;
    memcpy(&list, value, sizeof list);
    list.items = arena_grow(&reader->report->arena, list.items, list.count++, size);
    memcpy(value, &list, sizeof list);
    return read_value(reader, field, json, list.items + (list.count - 1) * size);
}

static bool read_field(struct reader *reader, const struct field *field, json_t *json, void *value)
{
    if (!json || json_is_null(json)) {
        if (field->type == FIELD_INT_OR_NULL)
            *(int *)value = -1;
        return !(field->flags & IS_REQUIRED) || reject(reader, field->name, "is missing");
    }
    if (!(field->flags & IS_LIST))
        return read_value(reader, field, json, value);
    if (!json_is_array(json))
        return reject(reader, field->name, "is not a list");
    if (field->type == FIELD_FRAME && json_array_size(json) > DEEPEST_STACK)
        return reject(reader, field->name, "is deeper than the limit of 4096 frames");
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!read_item(reader, field, json_array_get(json, i), value))
            return false;
    return true;
}

static bool read_fields(struct reader *reader, const struct shape *shape, json_t *object,
                        char *owner)
{
    for (const struct field *field = shape->fields; field < shape->fields + shape->count; field++) {
        char *value = owner + field->offset;
        if (field->type == FIELD_FLAT
                ? !read_fields(reader, field->shape, object, value)
                : !read_field(reader, field, json_object_get(object, field->name), value))
            return false;
    }
    return true;
}

static json_t *parse(struct reader *reader, struct json_text text)
{
    json_error_t fault;
    json_t *json = json_loadb(text.start, (size_t)(text.end - text.start), JSON_DECODE_ANY, &fault);
    reader->item = text.start;
    /* Jansson gives no message where most of its allocations fail. */
    if (!json && (!*fault.text || json_error_code(&fault) == json_error_out_of_memory))
        fail(reader->error, "%s:%zu: this item does not fit in memory", reader->path,
             line_at(reader, text.start));
    else if (!json)
        fail(reader->error, "%s:%zu: not valid JSON: %s", reader->path,
             line_at(reader, text.start) + (size_t)MAX(fault.line - 1, 0), fault.text);
    return json;
}

static bool check_outline(struct reader *reader, const struct outline *outline)
{
    const char *fault = outline->fault;
    if (fault == reader->text.end)
        return fail(reader->error, "%s: the JSON report is truncated", reader->path);
    return !fault ||
           fail(reader->error, "%s:%zu: not valid JSON", reader->path, line_at(reader, fault));
}

static bool list_members(struct reader *reader, struct json_text text)
{
    struct outline outline = outline_open(text);
    for (struct outline_entry member; outline_next(&outline, &member);) {
        if (reader->members.count == MOST_MEMBERS)
            return fail(reader->error, "%s: not a valid report: it has more than %d fields",
                        reader->path, MOST_MEMBERS);
        *ARENA_PUSH(&reader->scratch, reader->members) = member;
    }
    return check_outline(reader, &outline);
}

static const struct json_text *find_member(const struct reader *reader, const char *name)
{
    size_t length = strlen(name);
    EACH (entry, reader->members)
        if ((size_t)(entry->key.end - entry->key.start) == length + 2 &&
            memcmp(entry->key.start + 1, name, length) == 0)
            return &entry->value;
    return NULL;
}

static bool read_json_text(struct reader *reader, const struct field *field, struct json_text text,
                           void *value, __typeof__(read_field) *read)
{
    json_t *json = parse(reader, text);
    bool done = json && read(reader, field, json, value);
    json_decref(json);
    return done;
}

static bool read_member(struct reader *reader, const struct field *field, void *value)
{
    const struct json_text *text = find_member(reader, field->name);
    reader->item = reader->text.start;
    if (!text)
        return read_field(reader, field, NULL, value);
    if (!(field->flags & IS_LIST) || *text->start != '[')
        return read_json_text(reader, field, *text, value, read_field);
    struct outline items = outline_open(*text);
    for (struct outline_entry item; outline_next(&items, &item);)
        if (!read_json_text(reader, field, item.value, value, read_item))
            return false;
    return check_outline(reader, &items);
}

static bool check_schema(struct reader *reader)
{
    static const struct field field = {.name = "schema", .type = FIELD_UINT32};
    uint32_t schema = 0;
    if (!read_member(reader, &field, &schema) || !schema)
        return fail(reader->error, "%s is JSON, but not a cumemtrace report: no \"schema\" number",
                    reader->path);
    return schema <= REPORT_SCHEMA ||
           fail(reader->error, "%s is from a newer cumemtrace (schema %u; this one reads up to %d)",
                reader->path, schema, REPORT_SCHEMA);
}

static const char *stray_index(const struct report *report)
{
    EACH (finding, report->findings) {
        if (finding->growth && finding->growth->group > report->growth.groups.count)
            return "group";
        EACH (share, finding->shares)
            if (share->process >= report->processes.count)
                return "process";
    }
    EACH (usage, report->usage)
        if (usage->process >= report->processes.count)
            return "process";
    return NULL;
}

static bool read_report(struct reader *reader)
{
    static const struct field frames = {.name = "frames", .type = FIELD_FRAME, .flags = IS_LIST};
    struct json_text text = {skip_blanks(reader->text.start, reader->text.end), reader->text.end};
    if (text.start == text.end)
        return fail(reader->error, "%s is empty", reader->path);
    if (*text.start != '{')
        return fail(reader->error, "%s is not a JSON report: it must be an object, in UTF-8",
                    reader->path);
    if (!list_members(reader, text) || !check_schema(reader) ||
        !read_member(reader, &frames, &reader->frames))
        return false;
    for (size_t i = 0; i < report_shape.count; i++) {
        const struct field *field = &report_shape.fields[i];
        if (!read_member(reader, field, (char *)reader->report + field->offset))
            return false;
    }
    const char *stray = stray_index(reader->report);
    return !stray || fail(reader->error, "%s: not a valid report: a \"%s\" index is out of range",
                          reader->path, stray);
}

bool report_parse_json(struct report *report, const char *path, const char *bytes, size_t size,
                       struct error *error)
{
    static const char bom[] = {'\xEF', '\xBB', '\xBF'};
    bool has_bom = size >= sizeof bom && memcmp(bytes, bom, sizeof bom) == 0;
    struct reader reader = {.report = report,
                            .path = path,
                            .text = {bytes + (has_bom ? sizeof bom : 0), bytes + size},
                            .error = error,
                            .seen = json_object()};
    bool done = read_report(&reader);
    json_decref(reader.seen);
    json_decref(reader.pids);
    arena_free(&reader.scratch);
    return done;
}
