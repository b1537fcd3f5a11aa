#include "analysis/books.h"

#include "analysis/blame/blame.h"
#include "analysis/map.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_SENTENCE = 2 * REC_MAX_TEXT
};

const char *books_printf(struct books *books, const char *format, ...)
{
    char text[LONGEST_SENTENCE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return resolver_text(books->resolver, text);
}

const char *books_text(struct books *books, uint32_t text)
{
    const char *found = recording_text(books->recording, text);
    return *found ? resolver_text(books->resolver, found) : NULL;
}

struct blame books_blame(struct books *books, struct rec_where where, uint32_t call)
{
    return blame_call(books->resolver, books->recording, where,
                      recording_text(books->recording, call));
}

const struct trace *books_trace(struct books *books, struct rec_where where, uint32_t call)
{
    return books_blame(books, where, call).trace;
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
static void find_pool(struct books *books, struct account *account)
{
    const struct rec_account *record = account->record;
    const struct rec_pool *pools = books->recording->pools.items;
    const struct rule_section *rule = account->advice;
    account->pool = books_text(books, pools[record->pool].name);
    account->segment_of = record->segment_of;
    account->segment_name = books_text(books, pools[record->segment_of].name);
    bool may_be_segment = resource_classes[record->resource] <= CLASS_HOST &&
                          !(record->flags & (ACCOUNT_ASYNC | ACCOUNT_GRAPH));
    if (!account->segment_of && may_be_segment && rule && rule->trait == TRAIT_POOL) {
        account->segment_name = resolver_text(books->resolver, rule->name);
        account->segment_of = pool_named(books->recording, rule->name, record->device);
        account->is_opaque = !account->segment_of;
    }
    account->is_segment = account->segment_of || account->is_opaque;
}

static bool is_python(const struct books *books)
{
    return books->recording->header.flags & REC_PYTHON;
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

static const char *reason_to_retain(struct books *books, const struct account *account,
                                    const struct blame *blame)
{
    const struct rec_account *record = account->record;
    if (account->kept)
        return "allocated in a keep scope";
    if (account->is_segment && !books->recording->pools.items[account->segment_of].is_destroyed)
        return books_printf(books, "the pool %s keeps it for reuse", account->segment_name ?: "");
    /* Those blocks are the leak, and the reason why the pool could not free it. */
    if (account->is_segment && ended_with_blocks_out(books->recording, account->segment_of))
        return books_printf(books, "the pool %s was destroyed with blocks still out",
                            account->segment_name);
    if (account->is_created)
        return NULL;
    if (is_lazy_load(account))
        return "the CUDA runtime loaded the program's kernels";
    const char *maker = blame->maker ? blame->maker->frame.module : NULL;
    if (account->is_library && (blame->entry || (maker && !is_python(books))))
        return books_printf(books, "made by %s for itself",
                            blame->entry ? blame->entry->frame.module : maker);
    if (account->is_library)
        return "a framework's own state, or its object that Python still held";
    if (books->recording->pools.items[record->pool].is_framework && is_python(books))
        return "Python still held it when the interpreter exited";
    if (resource_classes[record->resource] == CLASS_HANDLE)
        return "a handle, which fails only if more and more are made";
    if (record->resource == RESOURCE_ADDRESS_RANGE)
        return "only addresses, with no memory behind them";
    return NULL;
}

static void read_account(struct books *books, struct account *account)
{
    const struct rec_account *record = account->record;
    struct blame blame = books_blame(books, record->where, record->call);
    account->trace = blame.trace;
    account->advice = blame.advice;
    account->kept = record->flags & ACCOUNT_KEPT;
    find_pool(books, account);
    bool called = blame.entry && blame.entered_by_program;

    account->is_created = called && has_trait(blame.entry->traits, TRAIT_CREATE) &&
                          is_ended_by_destroy(record->resource);
    account->fills_cache = account->is_created && has_trait(blame.entry->traits, TRAIT_CACHES);
    account->is_doubtful = called && is_unreadable(blame.entry);
    account->is_library = is_librarys_own(account, &blame);
    account->is_users = account->is_created
                            ? !account->fills_cache
                            : blame.maker && blame.maker->frame.mine &&
                                  !books->recording->pools.items[record->pool].is_framework;
    account->reason = reason_to_retain(books, account, &blame);
    enum process_state state = books->recording->state;
    if (state != STATE_EXITED && state != STATE_EXECED)
        account->kind = KIND_LIVE;
    else
        account->kind = account->reason ? KIND_RETAINED : KIND_LEAK;
}

void books_read_accounts(struct books *books)
{
    const struct recording *recording = books->recording;
    books->accounts.count = recording->accounts.count;
    books->accounts.items =
        arena_alloc(&books->scratch, books->accounts.count, sizeof(struct account));
    struct map leaders = {0};
    for (size_t i = 1; i < books->accounts.count; i++) {
        struct account *account = &books->accounts.items[i];
        const struct rec_account *record = account->record = &recording->accounts.items[i];
        read_account(books, account);
        const uint64_t key[] = {(uintptr_t)account->trace, (uintptr_t)account->reason, record->pool,
                                record->resource, (uint64_t)record->device};
        bool is_new;
        struct account **leader = MAP_AT(&leaders, key, struct account *, &is_new);
        account->leader = *leader = is_new ? account : *leader;
    }
    map_free(&leaders);
}

void sum_into_leaders(const struct books *books, struct rec_amount *amounts)
{
    EACH_ACCOUNT (account, books) {
        if (account->leader == account)
            continue;
        struct rec_amount *own = &amounts[account - books->accounts.items];
        add_amount(&amounts[account->leader - books->accounts.items], *own);
        *own = (struct rec_amount){0};
    }
}
