/* Writes each item of a top-level list as soon as it is built, on a line of its own, so that memory
 * follows the largest item and not the report. */
#include "report/fields.h"
#include "report/json.h"
#include "report/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

struct known_frame {
    const struct frame *frame;
    json_t *object;
    json_t *index; /* null until it is referred to by index */
    UT_hash_handle hh;
};

struct writer {
    FILE *out;
    const struct report *report;
    bool by_index;
    struct arena arena;
    struct known_frame *known;
    json_t *indexes; /* a frame's text to its index, so that equal frames share one */
    LIST(const char *) table;
};

static json_t *checked(json_t *value)
{
    if (!value)
        out_of_memory();
    return value;
}

json_t *json_of_text(const char *text)
{
    if (!text)
        return json_null();
    const char *end = text;
    while (*end && (unsigned char)*end < 0x80)
        end++;
    struct arena scratch = {0};
    json_t *value = json_string_nocheck(*end ? utf8_from_bytes(&scratch, text) : text);
    arena_free(&scratch);
    return checked(value);
}

/* Jansson's integers are signed. Only an absurd request, such as cudaMalloc(-1), is larger. */
json_t *json_of_count(uint64_t count)
{
    return checked(count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count));
}

static json_t *json_of_real(double real)
{
    if (!isfinite(real))
        return json_null();
    bool whole = fabs(real) < 0x1p53 && real == floor(real);
    return whole ? json_integer((json_int_t)real) : json_real(real);
}

static char *text_of(const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text)
        out_of_memory();
    return text;
}

static json_t *build_object(struct writer *writer, const struct shape *shape, const void *owner);

static json_t *index_of(struct writer *writer, const json_t *frame)
{
    char *text = text_of(frame);
    json_t *index = json_object_get(writer->indexes, text);
    if (!index) {
        index = json_of_count(writer->table.count);
        *ARENA_PUSH(&writer->arena, writer->table) = arena_strdup(&writer->arena, text);
        if (json_object_set_new_nocheck(writer->indexes, text, index))
            out_of_memory();
    }
    free(text);
    return index;
}

static json_t *build_frame(struct writer *writer, const struct frame *frame)
{
    if (!frame)
        return json_null();
    struct known_frame *known;
    HASH_FIND_PTR(writer->known, &frame, known);
    if (!known) {
        known = ARENA_NEW(&writer->arena, struct known_frame);
        known->frame = frame;
        known->object = build_object(writer, &frame_shape, frame);
        HASH_ADD_PTR(writer->known, frame, known);
    }
    if (writer->by_index && !known->index)
        known->index = index_of(writer, known->object);
    return json_incref(writer->by_index ? known->index : known->object);
}

void json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value))
        out_of_memory();
}

static json_t *build_owners(const struct report *report, const struct finding *finding, bool ranks)
{
    json_t *numbers = checked(json_array());
    int last = -1;
    EACH (share, finding->shares) {
        const struct process *process = &report->processes.items[share->process];
        int number = ranks ? process->rank : process->pid;
        if (number >= 0 && number != last)
            json_push(numbers, json_integer(number));
        last = number;
    }
    return numbers;
}

static json_t *build_value(struct writer *writer, const struct field *field, const void *value)
{
    switch (field->type) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)value);
    case FIELD_INT:
        return json_integer(*(const int *)value);
    case FIELD_INT_OR_NULL:
        return *(const int *)value < 0 ? json_null() : json_integer(*(const int *)value);
    case FIELD_INT64:
        return json_integer(*(const int64_t *)value);
    case FIELD_UINT32:
        return json_integer(*(const uint32_t *)value);
    case FIELD_UINT64:
        return json_of_count(*(const uint64_t *)value);
    case FIELD_ADDRESS:
        return json_sprintf("0x%" PRIx64, *(const uint64_t *)value);
    case FIELD_REAL:
        return json_of_real(*(const double *)value);
    case FIELD_TEXT:
        return json_of_text(*(const char *const *)value);
    case FIELD_ENUM:
        return json_of_text(field->names[*(const unsigned *)value]);
    case FIELD_FRAME:
        return build_frame(writer, *(const struct frame *const *)value);
    case FIELD_POINTER:
        return build_object(writer, field->shape, *(const void *const *)value);
    case FIELD_PIDS:
    case FIELD_RANKS:
        return build_owners(writer->report, value, field->type == FIELD_RANKS);
    default:
        return build_object(writer, field->shape, value);
    }
}

static struct any_list list_at(const void *value)
{
    struct any_list list;
    memcpy(&list, value, sizeof list);
    return list;
}

static bool is_left_out(const struct field *field, const char *value)
{
    static const char zeros[sizeof(uint64_t)];
    if (!(field->flags & IS_OPTIONAL))
        return false;
    return field->flags & IS_LIST ? !list_at(value).count
                                  : memcmp(value, zeros, field_size(field)) == 0;
}

static json_t *build_field(struct writer *writer, const struct field *field, const void *value)
{
    if (!(field->flags & IS_LIST))
        return build_value(writer, field, value);
    struct any_list list = list_at(value);
    json_t *array = checked(json_array());
    for (size_t i = 0; i < list.count; i++)
        json_push(array, build_value(writer, field, list.items + i * field_size(field)));
    return array;
}

static void add_fields(struct writer *writer, json_t *object, const struct shape *shape,
                       const char *owner)
{
    for (const struct field *field = shape->fields; field < shape->fields + shape->count; field++) {
        const char *value = owner + field->offset;
        if (field->type == FIELD_FLAT)
            add_fields(writer, object, field->shape, value);
        else if (!is_left_out(field, value) &&
                 json_object_set_new_nocheck(object, field->name,
                                             build_field(writer, field, value)))
            out_of_memory();
    }
}

static json_t *build_object(struct writer *writer, const struct shape *shape, const void *owner)
{
    json_t *object = checked(json_object());
    add_fields(writer, object, shape, owner);
    return object;
}

void json_print(FILE *out, json_t *value)
{
    char *text = text_of(value);
    fputs(text, out);
    free(text);
    json_decref(value);
}

static void write_member(struct writer *writer, const struct field *field, const void *value)
{
    fprintf(writer->out, ",\n\"%s\": ", field->name);
    if (!(field->flags & IS_LIST)) {
        json_print(writer->out, build_value(writer, field, value));
        return;
    }
    struct any_list list = list_at(value);
    fputc('[', writer->out);
    for (size_t i = 0; i < list.count; i++) {
        fputs(i ? ",\n " : "\n ", writer->out);
        json_print(writer->out, build_value(writer, field, list.items + i * field_size(field)));
    }
    fputc(']', writer->out);
}

static void write_report(FILE *out, const struct report *report, bool packed)
{
    struct writer writer = {.out = out, .report = report, .indexes = checked(json_object())};
    fprintf(out, "{\"schema\": %d", REPORT_SCHEMA);
    for (size_t i = 0; i < report_shape.count; i++) {
        const struct field *field = &report_shape.fields[i];
        const char *value = (const char *)report + field->offset;
        writer.by_index = packed || field->flags & IS_BY_INDEX;
        if (!is_left_out(field, value))
            write_member(&writer, field, value);
    }
    fputs(",\n\"frames\": [", out);
    EACH (frame, writer.table)
        fprintf(out, "%s\n %s", frame == writer.table.items ? "" : ",", *frame);
    fputs("]}\n", out);

    for (struct known_frame *known = writer.known; known; known = known->hh.next)
        json_decref(known->object);
    HASH_CLEAR(hh, writer.known);
    json_decref(writer.indexes);
    arena_free(&writer.arena);
}

void report_write_json(FILE *out, const struct report *report)
{
    write_report(out, report, false);
}

void report_write_packed_json(FILE *out, const struct report *report)
{
    write_report(out, report, true);
}
