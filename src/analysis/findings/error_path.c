/* A program may give up after a failure without freeing what it holds. A block is a leak then only
 * if it was dropped: the call of a function that held it at the failure has returned.
 *
 * That call is no further in than the one that made both the block and the failed allocation, which
 * is the innermost that both stacks pass through. It is further out if the recording's references
 * show that a caller's variable led to the block. Where they cannot tell, the stacks decide alone.
 */
#include "analysis/findings/error_path.h"

#include "analysis/findings/findings.h"
#include "analysis/map.h"
#include "analysis/symbols/debug_info.h"
#include "analysis/symbols/names.h"
#include "common/text.h"

#include <signal.h>
#include <string.h>

/* One function on a stack, and where it was. */
struct step {
    const struct frame *frame;
    uint64_t address; /* of the call that it made; 0 if what it called was inlined into it */
    uint32_t level;   /* as in a rec_reference; 0 for Python */
};

/* Outermost first: Python's frames, then the native ones. It is empty if the stack was cut short.
 */
typedef LIST(struct step) call_path;

struct error_path {
    struct accounting *accounting;
    const struct rec_injection *injection;
    call_path failure, end;
    uint64_t previous_serial; /* of the latest allocation that the failed call's source line made */
    bool has_references;
    struct map holders; /* from a block's address to its struct reach */
};

static call_path path_of(struct accounting *accounting, struct arena *arena, struct rec_where where)
{
    const struct recording *recording = accounting->recording;
    const struct rec_stack *python = &recording->stacks.items[where.python],
                           *native = &recording->stacks.items[where.native];
    call_path path = {0};
    if ((python->flags | (where.python ? 0 : native->flags)) & STACK_TRUNCATED)
        return path;
    for (uint32_t i = python->depth; i-- > 0;) {
        uint64_t line = recording->frames.items[python->first + i];
        ARENA_PUSH(arena, path)->frame = &resolve_python(accounting->resolver, line)->frame;
    }
    for (uint32_t i = native->depth; i-- > 0;) {
        uint64_t address = recording->frames.items[native->first + i];
        resolved_frames frames = resolve_native(accounting->resolver, address);
        for (size_t k = frames.count; k-- > 0;)
            *ARENA_PUSH(arena, path) =
                (struct step){&frames.items[k]->frame, k ? 0 : address, native->depth - i};
    }
    return path;
}

static bool same_call(struct step a, struct step b)
{
    return a.frame == b.frame && (!a.address || !b.address || a.address == b.address);
}

/* Without debug information, the rarely run part of f is a function called f.cold. */
static bool same_function(const struct frame *a, const struct frame *b)
{
    if (!a->function || !b->function)
        return same_text(a->module, b->module);
    size_t length = a->line ? strlen(a->function) : strcspn(a->function, ".");
    return strncmp(a->function, b->function, length) == 0 &&
           (!b->function[length] || b->function[length] == '.');
}

/* How many function calls, from the outermost on, both stacks lie within. */
static size_t shared_calls(call_path a, call_path b)
{
    size_t count = 0, most = MIN(a.count, b.count);
    while (count < most && same_call(a.items[count], b.items[count]))
        count++;
    return count + (count < most && same_function(a.items[count].frame, b.items[count].frame));
}

/* To return from the program's outermost function is to give up. */
static bool is_entry_point(const struct error_path *path, size_t depth)
{
    const struct step *steps = path->failure.items;
    const char *name = steps[depth].frame->function ?: "";
    if (same_text(name, "main") || same_text(name, "MAIN__") || same_text(name, "main.main") ||
        ends_with(name, "::main"))
        return true;
    /* The outermost native frame is _start, which lies in the user's binary too. */
    for (size_t i = !steps->frame->python; i < depth; i++)
        if (steps[i].frame->mine)
            return false;
    return (int32_t)path->injection->event.thread == path->accounting->recording->header.pid;
}

static bool has_returned(const struct error_path *path, size_t depth)
{
    if (!path->end.count || is_entry_point(path, depth))
        return false;
    if (path->injection->end_thread != path->injection->event.thread)
        return true;
    size_t shared = shared_calls(path->failure, path->end), outer = depth;
    /* A compiler merges the calls of exit in one function, and in all that is inlined into it. So
     * the line of such a call does not tell which of them made it. */
    while (outer && path->failure.items[outer].frame->inlined)
        outer--;
    if (shared > outer && shared <= depth)
        add_notice(path->accounting->report, NOTICE_INFO, "%s", INLINING_HID_A_DROP);
    return shared <= outer;
}

/* The blocks of an account that the call in progress at the failure has made. */
struct serials {
    uint64_t after, last;
};

/* Where the failed call had succeeded before, its function may have been called before too, and
 * may have handed those earlier blocks to its caller. */
static struct serials made_by_failed_call(const struct error_path *path,
                                          const struct rec_account *record)
{
    uint64_t previous = path->previous_serial;
    if (previous && record->first_serial >= previous)
        return (struct serials){0, 0};
    return (struct serials){record->last_serial < previous ? 0 : previous, path->injection->serial};
}

/* Each copy of an inlined function has a stack of its own, though it is one line of the source. */
static uint64_t find_previous_serial(const struct error_path *path, const struct trace *failed)
{
    uint64_t previous = path->injection->previous_serial;
    EACH_ACCOUNT (account, path->accounting)
        if (failed->site && failed->site->inlined && account->trace == failed &&
            account->record->last_serial <= path->injection->serial)
            previous = MAX(previous, account->record->last_serial);
    return previous;
}

static bool is_among(struct serials serials, uint64_t serial)
{
    return serial > serials.after && serial <= serials.last;
}

static void retain(struct account *account, const char *reason)
{
    account->kind = KIND_RETAINED;
    account->reason = reason;
}

/* Returns the innermost call that made both the account's blocks and the failed allocation. */
static size_t owner_depth(const struct error_path *path, const struct account *account)
{
    struct arena scratch = {0};
    size_t shared =
        shared_calls(path->failure, path_of(path->accounting, &scratch, account->record->where));
    arena_free(&scratch);
    return shared ? shared - 1 : SIZE_MAX;
}

/* The outermost steps of the failure's path whose words led to a block, each counted from 1. With
 * inlining, one frame has several steps, and only a word that is a variable tells which is meant.
 */
struct reach {
    size_t by_variable, by_frame;
    bool is_static;
    bool may_be_in_variable; /* One of the other words may be a variable after all. */
};

static void keep_outermost(size_t *kept, size_t step)
{
    *kept = *kept ? MIN(*kept, step + 1) : step + 1;
}

static size_t first_step_at(const struct error_path *path, uint32_t level)
{
    size_t step = 0;
    while (step + 1 < path->failure.count && path->failure.items[step].level < level)
        step++;
    return step;
}

/* CUDA's frames have every address among their stale words, so only the user's count. */
static void find_holders(struct error_path *path)
{
    const struct recording *recording = path->accounting->recording;
    const struct rec_stack *stack = &recording->stacks.items[path->injection->event.where.native];
    path->has_references = stack->depth && path->injection->searched_depth == stack->depth;
    uint32_t last_level = 0;
    EACH (step, path->failure)
        last_level = step->frame->mine ? step->level : last_level;
    EACH (reference, recording->references) {
        if (!path->has_references || !last_level || reference->level > last_level)
            continue;
        bool is_new;
        struct reach *holder = MAP_AT(&path->holders, reference->address, struct reach, &is_new);
        holder->is_static |= !reference->owner_level;
        size_t step = first_step_at(path, reference->owner_level);
        int inlined = 0;
        if (reference->level && reference->owner_level == reference->level)
            inlined = resolve_slot_owner(
                path->accounting->resolver,
                recording->frames.items[stack->first + stack->depth - reference->level],
                &reference->slot);
        holder->may_be_in_variable |=
            inlined == SLOT_IS_UNDESCRIBED ||
            (inlined == SLOT_IS_NO_VARIABLE && reference->slot.in_register == NO_REGISTER);
        keep_outermost(inlined < 0 ? &holder->by_frame : &holder->by_variable,
                       step + (size_t)MAX(inlined, 0));
    }
}

static bool is_left(const struct error_path *path, size_t depth)
{
    return depth < path->failure.count && path->failure.items[depth].frame->mine &&
           has_returned(path, depth);
}

/* Returns the step that held the block, or SIZE_MAX if it is static or out of the search's sight.
 */
static size_t holder_depth(struct error_path *path, uint64_t address)
{
    bool is_new;
    const struct reach *holder = MAP_AT(&path->holders, address, struct reach, &is_new);
    size_t named = holder->by_variable - 1, unnamed = holder->by_frame - 1;
    if (holder->is_static)
        return SIZE_MAX;
    const struct step *steps = path->failure.items;
    bool is_one_frame = named < path->failure.count && unnamed < path->failure.count &&
                        steps[named].level == steps[unnamed].level;
    return is_one_frame ? named : MIN(named, unnamed);
}

static bool is_constructor(struct arena *arena, const struct frame *frame)
{
    const char *name = without_templates(arena, frame->function ?: "", "");
    const char *last = strrchr(name, ':');
    return last && ends_with(name, arena_printf(arena, "%s::%s", last + 1, last + 1));
}

/* What is known of an account before its blocks are looked at. */
struct suspect {
    size_t owner; /* See owner_depth. */
    bool is_judged_by_references;
    bool has_dropped;
};

/* The search does not see Python's variables, nor into a library's handle. A constructor that
 * throws leaves its object where it is, but no destructor will ever run for it. */
static struct suspect suspect_of(const struct error_path *path, const struct account *account)
{
    struct suspect suspect = {.owner = owner_depth(path, account)};
    if (suspect.owner == SIZE_MAX)
        return suspect;
    const struct frame *frame = path->failure.items[suspect.owner].frame;
    suspect.is_judged_by_references = path->has_references && !frame->python &&
                                      !account->is_created &&
                                      !is_constructor(&path->accounting->scratch, frame);
    return suspect;
}

static bool was_made_by_a_call_that_left(const struct error_path *path,
                                         const struct rec_account *record, size_t owner,
                                         uint64_t serial)
{
    return is_among(made_by_failed_call(path, record), serial) && is_left(path, owner);
}

static bool is_dropped(struct error_path *path, const struct suspect *suspect,
                       const struct rec_block *block)
{
    if (block->thread != path->injection->event.thread || block->flags & BLOCK_IN_GLOBAL ||
        block->serial > path->injection->serial)
        return false;
    const struct rec_account *record = &path->accounting->recording->accounts.items[block->account];
    if (!suspect->is_judged_by_references || block->address < LEAST_SEARCHED_ADDRESS)
        return was_made_by_a_call_that_left(path, record, suspect->owner, block->serial);
    size_t holder = holder_depth(path, block->address);
    if (holder == SIZE_MAX)
        return false;
    if (is_left(path, MIN(holder, suspect->owner)))
        return true;
    /* An optimiser may keep an inlined function's value in a register and give it no name. */
    bool is_new;
    const struct reach *reach = MAP_AT(&path->holders, block->address, struct reach, &is_new);
    const struct step *steps = path->failure.items;
    if (reach->by_variable || steps[holder].level != steps[suspect->owner].level ||
        !was_made_by_a_call_that_left(path, record, suspect->owner, block->serial))
        return false;
    if (reach->may_be_in_variable)
        add_notice(path->accounting->report, NOTICE_INFO, "%s", INLINING_HID_A_DROP);
    return !reach->may_be_in_variable;
}

/* Blocks that a device reset took have no records. They count if the latest was dropped, and no
 * caller held one of them. */
static bool has_lost_dropped_blocks(struct error_path *path, const struct suspect *suspect,
                                    const struct rec_account *record)
{
    const struct recording *recording = path->accounting->recording;
    if (record->lost.count != record->allocated.count ||
        !was_made_by_a_call_that_left(path, record, suspect->owner, record->last_serial))
        return false;
    EACH (reference, recording->references)
        if (suspect->is_judged_by_references &&
            &recording->accounts.items[reference->account] == record &&
            !is_left(path, holder_depth(path, reference->address)))
            return false;
    return true;
}

/* The recording's tables are a private copy, so a block that is no leak can be flagged there. */
static void excuse_what_is_held(struct error_path *path)
{
    struct accounting *accounting = path->accounting;
    struct suspect *suspects =
        arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof *suspects);
    find_holders(path);
    EACH_ACCOUNT (account, accounting)
        if (account->kind == KIND_LEAK)
            suspects[account - accounting->accounts.items] = suspect_of(path, account);
    EACH (block, accounting->recording->blocks) {
        if (accounting->accounts.items[block->account].kind != KIND_LEAK)
            continue;
        if (is_dropped(path, &suspects[block->account], block))
            suspects[block->account].has_dropped = true;
        else
            block->flags |= BLOCK_EXCUSED;
    }
    EACH_ACCOUNT (account, accounting) {
        const struct suspect *suspect = &suspects[account - accounting->accounts.items];
        if (account->kind == KIND_LEAK && !suspect->has_dropped &&
            !has_lost_dropped_blocks(path, suspect, account->record))
            retain(account, "the program held it when it gave up");
    }
    map_free(&path->holders);
}

/* A create function that fails returns no handle, so the program has nothing to destroy. */
static void excuse_failed_create(const struct error_path *path, const struct trace *failed)
{
    EACH_ACCOUNT (account, path->accounting)
        if (account->kind == KIND_LEAK && account->is_created && account->trace == failed &&
            account->record->live.count == 1 &&
            is_among(made_by_failed_call(path, account->record), account->record->last_serial))
            retain(account, "the library left it behind in the call that failed");
}

/* A program aborts on purpose for a failed assertion or an uncaught exception, which is to give up.
 * The C library aborts when it finds the heap or the stack damaged, which is a crash. */
static bool is_deliberate_abort(const struct error_path *path)
{
    static const char *const checks[] = {"free", "malloc", "realloc", "calloc", "_chk_fail"};
    if (path->injection->end_signal != SIGABRT || !path->injection->end_where.native)
        return false;
    EACH (step, path->end)
        for (size_t i = 0; i < COUNT_OF(checks); i++)
            if (starts_with(step->frame->module ?: "", "libc.") &&
                strstr(step->frame->function ?: "", checks[i]))
                return false;
    return true;
}

static void add_bad_ending(const struct error_path *path, const struct trace *failed)
{
    struct accounting *accounting = path->accounting;
    const struct rec_injection *injection = path->injection;
    struct finding model = {.kind = injection->end_signal == SIGXCPU ? KIND_HANG : KIND_CRASH,
                            .resource = injection->resource,
                            .device = NO_DEVICE,
                            .count = 1,
                            .trace = *accounting_trace(accounting, injection->end_where, 0),
                            .failed_allocation = failed};
    if (!model.trace.site)
        model.trace = *failed;
    bool is_new;
    struct finding *finding = add_finding(accounting, &model, &is_new);
    if (model.kind == KIND_CRASH)
        add_note(accounting, finding,
                 accounting_printf(accounting, "It was ended by signal %u (%s).",
                                   injection->end_signal, strsignal((int)injection->end_signal)));
}

void judge_error_path(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    /* Record 0 is empty. It serves a process that gave up because another one did. */
    const struct rec_injection *injection =
        &recording->injections.items[recording->injections.count - 1];
    if (!injection->event.thread && !accounting->options->fail_alloc.stack)
        return;
    struct error_path path = {
        .accounting = accounting,
        .injection = injection,
        .failure = path_of(accounting, &accounting->scratch, injection->event.where),
        .end = path_of(accounting, &accounting->scratch, injection->end_where)};
    const struct trace *failed =
        accounting_trace(accounting, injection->event.where, injection->event.call);
    path.previous_serial = find_previous_serial(&path, failed);
    if (injection->end_signal && !is_deliberate_abort(&path))
        add_bad_ending(&path, failed);
    excuse_failed_create(&path, failed);
    if (recording->state == STATE_EXITED && recording->header.exit_status)
        excuse_what_is_held(&path);
}
