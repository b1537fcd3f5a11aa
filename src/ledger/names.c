/* Gives equal things one index: text, modules, Python lines, stacks, and any keyed record. */
#include "ledger/internal.h"

#include <stdlib.h>

uint32_t name_find(const struct ledger *ledger, size_t table, const void *key, size_t size)
{
    struct name *name;
    HASH_FIND(hh, ledger->names[table], key, size, name);
    return name ? name->index : 0;
}

uint32_t name_add(struct ledger *ledger, size_t table, const void *key, size_t size, uint32_t index)
{
    struct name *name = index ? malloc(sizeof *name + size) : NULL;
    if (!name)
        return record_loss(ledger);
    name->index = index;
    memcpy(name->key, key, size);
    HASH_ADD_KEYPTR(hh, ledger->names[table], name->key, size, name);
    if (!name->hh.tbl) {
        free(name);
        return record_loss(ledger);
    }
    hash_spread(name->hh.tbl);
    return index;
}

uint32_t name_record(struct ledger *ledger, size_t names, const void *key, size_t size,
                     enum rec_table table, const void *fresh)
{
    uint32_t index = name_find(ledger, names, key, size);
    return index ? index
                 : name_add(ledger, names, key, size, writer_append(ledger->writer, table, fresh));
}

uint32_t name_text(struct ledger *ledger, const char *text)
{
    if (!text || !*text)
        return 0;
    size_t length = strnlen(text, REC_MAX_TEXT - 1);
    uint32_t offset = name_find(ledger, NAMES_TEXT, text, length);
    return offset ? offset
                  : name_add(ledger, NAMES_TEXT, text, length, writer_text(ledger->writer, text));
}

void names_clear(struct ledger *ledger)
{
    for (size_t table = 0; table < NAME_TABLES; table++) {
        struct name *name = ledger->names[table];
        HASH_CLEAR(hh, ledger->names[table]);
        while (name) {
            struct name *next = name->hh.next;
            free(name);
            name = next;
        }
    }
}

uint32_t ledger_module(struct ledger *ledger, const char *path, const struct rec_module *module)
{
    if (!ledger_enter(ledger))
        return 0;
    struct rec_module named = *module;
    named.sequence = 0;
    named.path = name_text(ledger, path);
    uint32_t index =
        name_record(ledger, NAMES_MODULES, &named, sizeof named, TABLE_MODULES, &named);
    if (index > REC_FRAME_MODULE(UINT64_MAX))
        index = record_loss(ledger);
    ledger_leave(ledger);
    return index;
}

uint32_t ledger_python_line(struct ledger *ledger, const char *file, const char *function,
                            uint32_t line)
{
    if (!ledger_enter(ledger))
        return 0;
    struct rec_python_line named = {
        .file = name_text(ledger, file), .function = name_text(ledger, function), .line = line};
    uint32_t index =
        name_record(ledger, NAMES_PYTHON_LINES, &named, sizeof named, TABLE_PYTHON_LINES, &named);
    ledger_leave(ledger);
    return index;
}

static uint32_t append_stack(struct writer *writer, const uint64_t *frames, uint32_t depth,
                             uint32_t flags)
{
    struct rec_stack stack = {
        .first = writer_add(writer, TABLE_FRAMES, depth), .depth = depth, .flags = flags};
    if (!stack.first)
        return 0;
    memcpy(writer_at(writer, TABLE_FRAMES, stack.first), frames, depth * sizeof *frames);
    return writer_append(writer, TABLE_STACKS, &stack);
}

uint32_t ledger_stack(struct ledger *ledger, const uint64_t *frames, uint32_t depth, uint32_t flags)
{
    if (!depth || !ledger_enter(ledger))
        return 0;
    depth = MIN(depth, REC_MAX_DEPTH);
    size_t table = NAMES_STACKS + flags, size = depth * sizeof *frames;
    uint32_t index = name_find(ledger, table, frames, size);
    if (!index)
        index = name_add(ledger, table, frames, size,
                         append_stack(ledger->writer, frames, depth, flags));
    ledger_leave(ledger);
    return index;
}

uint32_t ledger_join_stacks(struct ledger *ledger, uint32_t inner, uint32_t outer)
{
    if (!ledger_enter(ledger))
        return 0;
    const uint32_t parts[] = {inner, outer};
    uint64_t frames[REC_MAX_DEPTH];
    uint32_t depth = 0, flags = STACK_BORROWED;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct rec_stack *stack = writer_at(ledger->writer, TABLE_STACKS, parts[i]);
        uint32_t taken = MIN(stack->depth, REC_MAX_DEPTH - depth);
        memcpy(frames + depth, writer_at(ledger->writer, TABLE_FRAMES, stack->first),
               taken * sizeof *frames);
        depth += taken;
        flags |= stack->flags | (taken < stack->depth ? STACK_TRUNCATED : 0);
    }
    ledger_leave(ledger);
    return ledger_stack(ledger, frames, depth, flags);
}

static uint32_t file_of(struct ledger *ledger, uint64_t frame)
{
    const struct rec_python_line *line =
        writer_at(ledger->writer, TABLE_PYTHON_LINES, (uint32_t)frame);
    return line->file;
}

uint32_t ledger_stack_outside_file(struct ledger *ledger, uint32_t stack)
{
    if (!stack || !ledger_enter(ledger))
        return 0;
    struct rec_stack whole = *(struct rec_stack *)writer_at(ledger->writer, TABLE_STACKS, stack);
    uint64_t frames[REC_MAX_DEPTH];
    memcpy(frames, writer_at(ledger->writer, TABLE_FRAMES, whole.first),
           whole.depth * sizeof *frames);
    uint32_t inside = 1;
    while (inside < whole.depth && file_of(ledger, frames[inside]) == file_of(ledger, frames[0]))
        inside++;
    ledger_leave(ledger);
    return ledger_stack(ledger, frames + inside, whole.depth - inside, whole.flags);
}
