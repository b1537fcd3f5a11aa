#include "analysis/accounting.h"

#include "analysis/blame/blame.h"
#include "analysis/map.h"
#include "common/pools/table.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_SENTENCE = 2 * REC_MAX_TEXT
};

const char *accounting_printf(struct accounting *accounting, const char *format, ...)
{
    char text[LONGEST_SENTENCE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return resolver_text(accounting->resolver, text);
}

const char *accounting_text(struct accounting *accounting, uint32_t text)
{
    const char *found = recording_text(accounting->recording, text);
    return *found ? resolver_text(accounting->resolver, found) : NULL;
}

struct blame accounting_blame(struct accounting *accounting, struct rec_where where, uint32_t call)
{
    return blame_call(accounting->resolver, accounting->recording, where,
                      recording_text(accounting->recording, call));
}

const struct trace *accounting_trace(struct accounting *accounting, struct rec_where where,
                                     uint32_t call)
{
    return accounting_blame(accounting, where, call).trace;
}

static uint32_t pool_named(const struct recording *recording, const char *name, int device)
{
    for (uint32_t i = 1; i < recording->pools.count; i++) {
        const struct rec_pool *pool = &recording->pools.items[i];
        if (pool->device == device && strcmp(recording_text(recording, pool->name), name) == 0)
            return i;
    }
    return 0;
}

/* A segment is known by the blocks that were seen in it, or by the stack that allocated it. */
static void find_pool(struct accounting *accounting, struct account *account)
{
    const struct rec_account *record = account->record;
    const struct rec_pool *pools = accounting->recording->pools.items;
    const struct known_section *known = account->advice;
    account->pool = accounting_text(accounting, pools[record->pool].name);
    account->segment_of = record->segment_of;
    account->segment_name = accounting_text(accounting, pools[record->segment_of].name);
    bool may_be_segment = resource_classes[record->resource] <= CLASS_HOST &&
                          !(record->flags & (ACCOUNT_ASYNC | ACCOUNT_GRAPH));
    if (!account->segment_of && may_be_segment && known && known->trait == TRAIT_POOL) {
        account->segment_name = resolver_text(accounting->resolver, known->name);
        account->segment_of = pool_named(
            accounting->recording, known->name,
            resource_classes[record->resource] == CLASS_HOST ? NO_DEVICE : record->device);
        account->is_opaque = !account->segment_of;
    }
    account->is_segment = account->segment_of || account->is_opaque;
}

static bool is_python(const struct accounting *accounting)
{
    return accounting->recording->header.flags & REC_PYTHON;
}

/* Other handles outlive a destroy function and are the library's: cuDNN leaves modules. */
static bool is_ended_by_destroy(enum resource resource)
{
    return resource_classes[resource] <= CLASS_HOST || resource == RESOURCE_STREAM ||
           resource == RESOURCE_EVENT;
}

/* The runtime loads a program's kernels in whichever call first needs them. */
static bool is_lazy_load(const struct account *account)
{
    const char *call = account->trace->call ?: "";
    enum resource resource = account->record->resource;
    return (resource == RESOURCE_MODULE || resource == RESOURCE_LIBRARY) &&
           (starts_with(call, "cuda") || starts_with(call, "__cuda")) &&
           !starts_with(call, "cudaLibraryLoad");
}

/* A framework's pool blocks are the program's tensors, but for the few that it takes itself. */
static bool is_librarys_own(const struct account *account, const struct blame *blame)
{
    if (account->record->pool)
        return blame->framework_keeps;
    if (blame->entry)
        return !account->is_created;
    return is_lazy_load(account) || (blame->maker && blame->maker->owner == TRAIT_FRAMEWORK);
}

static bool ended_with_blocks_out(const struct recording *recording, uint32_t pool)
{
    EACH (account, recording->accounts)
        if (account->pool == pool && account->lost.count)
            return true;
    return false;
}

static const char *reason_to_retain(struct accounting *accounting, const struct account *account,
                                    const struct blame *blame)
{
    const struct rec_account *record = account->record;
    if (account->is_workspace)
        return "a library's workspace for one stream or thread";
    if (record->flags & ACCOUNT_EARLIER)
        return "it was there before tracing began, so it has no stack";
    if (account->kept)
        return same_text(recording_text(accounting->recording, record->call), NUMBA_QUEUE_CALL)
                   ? "Numba has queued its free"
                   : "allocated in a keep scope";
    if (account->is_segment &&
        !accounting->recording->pools.items[account->segment_of].is_destroyed)
        return accounting_printf(accounting, "the pool %s keeps it for reuse",
                                 account->segment_name ?: "");
    /* Those blocks are the leak, and the reason why the pool could not free it. */
    if (account->is_segment && ended_with_blocks_out(accounting->recording, account->segment_of))
        return accounting_printf(accounting, "the pool %s was destroyed with blocks still out",
                                 account->segment_name);
    if (account->is_created)
        return NULL;
    if (is_lazy_load(account))
        return "the CUDA runtime loaded the program's kernels";
    const char *maker = blame->maker ? blame->maker->frame.module : NULL;
    if (account->is_library && (blame->entry || (maker && !is_python(accounting))))
        return accounting_printf(accounting, "made by %s for itself",
                                 blame->entry ? blame->entry->frame.module : maker);
    if (account->is_library)
        return "a framework's own state, or its object that Python still held";
    if (accounting->recording->pools.items[record->pool].is_framework && is_python(accounting))
        return "Python still held it when the interpreter exited";
    if (resource_classes[record->resource] == CLASS_HANDLE)
        return "a handle, which fails only if more and more are made";
    if (record->resource == RESOURCE_ADDRESS_RANGE)
        return "only addresses, with no memory behind them";
    return NULL;
}

bool accounting_gave_up(const struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    if (recording->state == STATE_EXITED && recording->header.exit_status)
        EACH (note, recording->notes)
            if (note->kind == NOTE_UNSUPPORTED && note->count)
                return true;
    return false;
}

static void read_account(struct accounting *accounting, struct account *account)
{
    const struct rec_account *record = account->record;
    struct blame blame = accounting_blame(accounting, record->where, record->call);
    account->trace = blame.trace;
    account->advice = blame.advice;
    /* A scope that never ended would hide all that its thread allocated afterwards. */
    account->has_open_scope =
        record->flags & ACCOUNT_SCOPE_OPEN && accounting->recording->state != STATE_RUNNING;
    account->is_workspace = record->pool && blame.framework_keeps;
    account->defers_free = record->resource == RESOURCE_EVENT && blame.defers_free;
    account->kept =
        (record->flags & ACCOUNT_KEPT && !account->has_open_scope) || account->is_workspace;
    find_pool(accounting, account);
    bool called = blame.entry && blame.entered_by_program;

    bool creates = called && has_trait(blame.entry->traits, TRAIT_CREATE);
    account->is_created = creates && is_ended_by_destroy(record->resource);
    account->is_left_by_create = creates && !account->is_created;
    account->fills_cache = account->is_created && has_trait(blame.entry->traits, TRAIT_CACHES);
    account->is_doubtful = called && is_unreadable(blame.entry);
    account->is_library = is_librarys_own(account, &blame);
    account->is_users = account->is_created
                            ? !account->fills_cache
                            : blame.maker && blame.maker->frame.mine &&
                                  !accounting->recording->pools.items[record->pool].is_framework;
    account->reason = reason_to_retain(accounting, account, &blame);
    enum process_state state = accounting->recording->state;
    if ((state != STATE_EXITED && state != STATE_EXECED) || accounting_gave_up(accounting))
        account->kind = KIND_LIVE;
    else
        account->kind = account->reason ? KIND_RETAINED : KIND_LEAK;
}

void accounting_read_accounts(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    accounting->accounts.count = recording->accounts.count;
    accounting->accounts.items =
        arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof(struct account));
    struct map leaders = {0};
    for (size_t i = 1; i < accounting->accounts.count; i++) {
        struct account *account = &accounting->accounts.items[i];
        const struct rec_account *record = account->record = &recording->accounts.items[i];
        read_account(accounting, account);
        const uint64_t key[] = {(uintptr_t)account->trace, (uintptr_t)account->reason, record->pool,
                                record->resource, (uint64_t)record->device};
        bool is_new;
        struct account **leader = MAP_AT(&leaders, key, struct account *, &is_new);
        account->leader = *leader = is_new ? account : *leader;
    }
    map_free(&leaders);
}

void sum_into_leaders(const struct accounting *accounting, struct rec_amount *amounts)
{
    EACH_ACCOUNT (account, accounting) {
        if (account->leader == account)
            continue;
        struct rec_amount *own = &amounts[account - accounting->accounts.items];
        add_amount(&amounts[account->leader - accounting->accounts.items], *own);
        *own = (struct rec_amount){0};
    }
}

statements accounting_statements(struct accounting *accounting, const char *path)
{
    const char *text = resolver_users_python(accounting->resolver, path) ?: "";
    const uintptr_t address = (uintptr_t)text;
    bool is_new;
    statements *all = MAP_AT(&accounting->scripts, address, statements, &is_new);
    return is_new ? *all = python_source_split(&accounting->scratch, text) : *all;
}
