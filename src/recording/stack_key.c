#include "recording/stack_key.h"

#include "common/text.h"

/* The tables of a recording that is read, or else of one that is being written. */
struct tables {
    const struct recording *recording;
    const struct writer *writer;
};

#define RECORD(tables, table, field, index)                                       \
    ((tables).recording ? &(tables).recording->field.items[index]                 \
                        : (__typeof__((tables).recording->field.items))writer_at( \
                              (tables).writer, table, (uint32_t)(index)))

static uint64_t mix(uint64_t key, uint64_t value)
{
    key = (key ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return key ^ key >> 32;
}

static const char *file_name(struct tables tables, uint32_t text)
{
    return text ? base_name(RECORD(tables, TABLE_TEXT, text, text)) : "";
}

static uint64_t mix_python(uint64_t key, struct tables tables, uint32_t index)
{
    const struct rec_stack *stack = RECORD(tables, TABLE_STACKS, stacks, index);
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint64_t frame = *RECORD(tables, TABLE_FRAMES, frames, stack->first + i);
        const struct rec_python_line *line =
            RECORD(tables, TABLE_PYTHON_LINES, python_lines, frame);
        key = mix(mix(key, stable_hash(file_name(tables, line->file))), line->line);
    }
    return key;
}

static uint64_t key_of(struct tables tables, struct rec_where where)
{
    uint64_t key = where.python ? mix_python(1, tables, where.python) : 1;
    const struct rec_stack *stack =
        where.native ? RECORD(tables, TABLE_STACKS, stacks, where.native) : NULL;
    for (uint32_t i = 0; stack && i < stack->depth; i++) {
        uint64_t frame = *RECORD(tables, TABLE_FRAMES, frames, stack->first + i);
        /* Generated code has no module, and lies elsewhere in each run. */
        if (!REC_FRAME_MODULE(frame))
            continue;
        const char *module = file_name(
            tables, RECORD(tables, TABLE_MODULES, modules, REC_FRAME_MODULE(frame))->path);
        /* The interpreter's own frames change as it specialises its bytecode. */
        if (where.python && (starts_with(module, "python") || starts_with(module, "libpython")))
            break;
        key = mix(mix(key, stable_hash(module)), REC_FRAME_ADDRESS(frame));
    }
    return key >> 16 ?: 1;
}

uint64_t stack_key_in_recording(const struct recording *recording, struct rec_where where)
{
    return key_of((struct tables){.recording = recording}, where);
}

uint64_t stack_key_in_writer(const struct writer *writer, struct rec_where where)
{
    return key_of((struct tables){.writer = writer}, where);
}
