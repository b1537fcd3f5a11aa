#include "analysis/blame/resolver.h"

#include "analysis/accounting.h"
#include "analysis/blame/claims.h"
#include "analysis/blame/installed.h"
#include "analysis/symbols/debug_info.h"
#include "analysis/symbols/go_table.h"
#include "analysis/symbols/machine_code.h"
#include "analysis/symbols/names.h"
#include "analysis/symbols/sources.h"
#include "analysis/symbols/symtab.h"
#include "common/text.h"
#include "common/units.h"
#include "recording/binary_copies.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_FULL_NAME = 100, /* A longer name is shown without its template arguments. */
    MOST_LIBRARY_STACKS = 32,
};

struct module {
    const char *name;
    enum trait owner;
    struct traits traits;
    struct binary binary;
    struct symtab symtab;
    struct debug_info *debug_info;        /* This may be null. */
    bool has_runtime, has_nvidia_library; /* They are linked in statically. */
    bool has_go, has_rust;
};

struct resolver {
    struct report *report;
    const struct options *options;
    struct arena arena;
    struct known_code known;
    struct installed installed;
    claims claims;
    LIST(struct module *) opened;
    struct map modules, addresses, tail_calls, stripped_calls, frames, texts, calls, traces,
        sources;
    bool has_told_of_java;
    /* The rest is about the recording in use. */
    const struct recording *recording;
    struct arena scratch;
    struct roots roots;
    bool runs_java;
    struct module **module_at;
    const struct resolved_frame **python_at;
};

struct resolver *resolver_open(struct report *report, const struct options *options)
{
    struct arena arena = {0};
    struct resolver *resolver = ARENA_NEW(&arena, struct resolver);
    *resolver = (struct resolver){.report = report, .options = options, .arena = arena};
    known_code_read(&resolver->known, &resolver->arena);
    resolver->claims = claims_read(&resolver->arena, options);
    if (options->debuginfod && !debuginfod_available())
        add_notice(report, NOTICE_INFO,
                   "--debuginfod has no effect, as libdebuginfod.so.1 is not installed");
    return resolver;
}

void resolver_close(struct resolver *resolver)
{
    EACH (module, resolver->opened) {
        if ((*module)->debug_info)
            debug_info_close((*module)->debug_info);
        binary_close(&(*module)->binary);
    }
    struct map *maps[] = {&resolver->modules,        &resolver->addresses, &resolver->tail_calls,
                          &resolver->stripped_calls, &resolver->frames,    &resolver->texts,
                          &resolver->calls,          &resolver->traces,    &resolver->sources};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    known_code_free(&resolver->known);
    installed_free(&resolver->installed);
    arena_free(&resolver->scratch);
    struct arena arena = resolver->arena;
    arena_free(&arena);
}

static bool has_java_module(struct resolver *resolver, const struct recording *recording)
{
    struct traits traits = {0};
    const char *program = recording_text(recording, recording->header.program);
    known_code_match(&resolver->known, FIELD_MODULE, base_name(program), &traits);
    EACH (module, recording->modules) {
        const char *name = base_name(recording_text(recording, module->path));
        known_code_match(&resolver->known, FIELD_MODULE, module_stem(&resolver->scratch, name),
                         &traits);
    }
    return has_trait(traits, TRAIT_JAVA);
}

void resolver_use(struct resolver *resolver, const struct recording *recording)
{
    struct arena *scratch = &resolver->scratch;
    arena_free(scratch);
    resolver->recording = recording;
    resolver->runs_java = has_java_module(resolver, recording);
    resolver->module_at = arena_alloc(scratch, recording->modules.count, sizeof(void *));
    resolver->python_at = arena_alloc(scratch, recording->python_lines.count, sizeof(void *));
    struct roots *roots = &resolver->roots;
    roots->count = 0;
    if (resolver->options->sysroot)
        roots->items[roots->count++] = resolver->options->sysroot;
    if (recording->state == STATE_RUNNING)
        roots->items[roots->count++] =
            arena_printf(scratch, "/proc/%d/root", recording->header.pid);
    roots->items[roots->count++] = "";
}

const char *resolver_text(struct resolver *resolver, const char *text)
{
    if (!text)
        return NULL;
    bool is_new;
    const char **copy = map_at(&resolver->texts, text, strlen(text), sizeof *copy, &is_new);
    if (is_new)
        *copy = arena_strdup(&resolver->report->arena, text);
    return *copy;
}

const char *resolver_call_name(struct resolver *resolver, const char *function)
{
    bool is_new;
    const char **name = map_at(&resolver->calls, function, strlen(function), sizeof *name, &is_new);
    if (is_new) {
        struct arena *scratch = &resolver->scratch;
        *name = resolver_text(resolver,
                              without_version(scratch, without_templates(scratch, function, "")));
    }
    return *name;
}

static bool has_frames(const struct library_stack *known, resolved_frames frames)
{
    if (known->stack.count != frames.count)
        return false;
    for (size_t i = 0; i < frames.count; i++)
        if (known->stack.items[i] != &frames.items[i]->frame)
            return false;
    return true;
}

static void add_library_stack(struct arena *arena, struct trace *trace, resolved_frames frames)
{
    EACH (known, trace->inside)
        if (has_frames(known, frames))
            return;
    struct library_stack *added = ARENA_PUSH(arena, trace->inside);
    EACH (resolved, frames)
        *ARENA_PUSH(arena, added->stack) = &(*resolved)->frame;
}

static bool same_trace(const struct trace *a, const struct trace *b)
{
    return a->call == b->call && a->site == b->site && a->truncated == b->truncated &&
           a->stack.count == b->stack.count &&
           memcmp(a->stack.items, b->stack.items, a->stack.count * sizeof(void *)) == 0;
}

/* The key is a digest, since a copy of each stack would double their memory. Traces with the same
 * digest take the keys that follow it. */
static struct trace **slot_of(struct resolver *resolver, const struct trace *trace, bool *is_new)
{
    uint64_t key = (uintptr_t)trace->call;
    EACH (frame, trace->stack)
        key = (key ^ key >> 29 ^ (uintptr_t)*frame) * UINT64_C(0x9e3779b97f4a7c15);
    for (;; key++) {
        struct trace **slot = MAP_AT(&resolver->traces, key, struct trace *, is_new);
        if (*is_new || same_trace(*slot, trace))
            return slot;
    }
}

const struct trace *resolver_trace(struct resolver *resolver, const struct trace *trace,
                                   resolved_frames inside)
{
    bool is_new;
    struct trace **copy = slot_of(resolver, trace, &is_new);
    if (is_new) {
        struct arena *arena = &resolver->report->arena;
        *copy = ARENA_NEW(arena, struct trace);
        **copy = *trace;
        (*copy)->stack.items = arena_alloc(arena, trace->stack.count, sizeof(void *));
        memcpy((*copy)->stack.items, trace->stack.items, trace->stack.count * sizeof(void *));
    }
    if (inside.count && (*copy)->inside.count < MOST_LIBRARY_STACKS)
        add_library_stack(&resolver->report->arena, *copy, inside);
    return *copy;
}

static enum trait claimed_owner(struct resolver *resolver, const char *path, enum trait owner)
{
    if (!resolver->claims.count)
        return owner;
    enum claim claim = claim_on(resolver->claims, path,
                                installed_folder(&resolver->installed, &resolver->scratch, path));
    /* A project's folder may well hold a copy of CUDA or Python, which is not meant. */
    if (claim == CLAIM_MINE && (owner == TRAIT_HELPER || owner >= TRAIT_FRAMEWORK))
        return TRAIT_USER;
    return claim == CLAIM_NOT_MINE && owner == TRAIT_USER ? TRAIT_INSTALLED : owner;
}

/* Frames in such a module may be anybody's; in the others all have the module's owner. */
static bool is_mixed(const struct module *module)
{
    return module->owner == TRAIT_USER || module->owner == TRAIT_INSTALLED;
}

static bool is_program(const struct resolver *resolver, const struct module *module)
{
    const struct recording *recording = resolver->recording;
    return strcmp(module->binary.path, recording_text(recording, recording->header.program)) == 0;
}

static void match_path(struct resolver *resolver, const char *path, struct traits *traits)
{
    known_code_match(&resolver->known, FIELD_PATH, path, traits);
    int folder = owner_of(*traits) == TRAIT_USER
                     ? installed_folder(&resolver->installed, &resolver->scratch, path)
                     : 0;
    if (folder)
        known_code_match(
            &resolver->known, FIELD_PATH,
            arena_printf(&resolver->scratch, "%.*s/site-packages%s", folder, path, path + folder),
            traits);
}

static void classify_module(struct resolver *resolver, struct module *module)
{
    const char *path = module->binary.path;
    known_code_match(&resolver->known, FIELD_MODULE, module_stem(&resolver->scratch, module->name),
                     &module->traits);
    match_path(resolver, path, &module->traits);
    enum trait owner = owner_of(module->traits);
    if (owner == TRAIT_INSTALLED && is_program(resolver, module))
        owner = TRAIT_USER;
    module->owner = claimed_owner(resolver, path, owner);
}

static void tell_if_unreadable(struct resolver *resolver, const struct module *module)
{
    if (module->binary.elf || module->debug_info || module->owner != TRAIT_USER)
        return;
    add_notice(resolver->report, NOTICE_INFO,
               "%s %s, so its frames are shown as offsets; give the binary that ran with --sysroot",
               module->binary.path,
               module->binary.state == BINARY_CHANGED ? "has been rebuilt since the run"
                                                      : "was not found");
}

static const char *saved_copy(struct resolver *resolver, const struct binary *binary)
{
    const struct recording *recording = resolver->recording;
    int length = (int)(base_name(recording->path) - recording->path);
    const char *folder = arena_printf(&resolver->scratch, "%.*s.", length, recording->path);
    char path[PATH_MAX];
    return binary_copy_path(path, folder, recording->header.run_id, binary->path, &binary->identity)
               ? arena_strdup(&resolver->scratch, path)
               : NULL;
}

static void read_module(struct resolver *resolver, struct module *module)
{
    static const char *const library_signs[] = {
        "cublasCreate_v2",  "cudnnCreate",    "cufftCreate",     "curandCreateGenerator",
        "cusolverDnCreate", "cusparseCreate", "ncclCommInitRank"};
    struct binary *binary = &module->binary;
    binary_open(binary, &resolver->roots,
                is_program(resolver, module) ? resolver->recording->header.pid : 0,
                saved_copy(resolver, binary));
    /* A framework's debug information can take gigabytes, for frames that are folded anyway. */
    if (is_mixed(module) || resolver->options->mine.count)
        binary_open_debug_info(binary, &resolver->roots, resolver->options->debuginfod);
    if (binary->dwarf)
        module->debug_info = debug_info_open(&resolver->arena, binary->dwarf);
    symtab_read(&module->symtab, &resolver->arena, binary->elf, binary->debug_elf);
    tell_if_unreadable(resolver, module);
    if (!is_mixed(module))
        return;
    module->has_go = is_go_binary(binary->elf);
    module->has_rust = symtab_defines(&module->symtab, "rust_eh_personality");
    module->has_runtime = binary->elf && code_has_runtime(binary->elf);
    module->has_runtime |= symtab_defines(&module->symtab, "cudaFree");
    for (size_t i = 0; i < COUNT_OF(library_signs); i++)
        module->has_nvidia_library |= symtab_defines(&module->symtab, library_signs[i]);
}

static struct module *module_at(struct resolver *resolver, uint32_t index)
{
    const struct recording *recording = resolver->recording;
    if (index == 0 || index >= recording->modules.count)
        return NULL;
    if (resolver->module_at[index])
        return resolver->module_at[index];
    struct {
        const char *path;
        struct rec_module identity;
    } key = {.identity = recording->modules.items[index]};
    key.path = resolver_text(resolver, recording_text(recording, key.identity.path));
    key.identity.sequence = key.identity.path = 0;
    if (key.identity.build_id_size)
        key.identity.file_size = key.identity.file_time = 0;
    bool is_new;
    struct module *module = MAP_AT(&resolver->modules, key, struct module, &is_new);
    if (is_new) {
        module->name = resolver_text(resolver, base_name(key.path));
        module->binary = (struct binary){.path = key.path, .identity = key.identity};
        classify_module(resolver, module);
        read_module(resolver, module);
        *ARENA_PUSH(&resolver->arena, resolver->opened) = module;
    }
    return resolver->module_at[index] = module;
}

static const char *as_word(struct arena *arena, const char *function)
{
    const char *colon = strrchr(function, ':');
    char *word = arena_strdup(arena, colon ? colon + 1 : function), *out = word;
    for (const char *in = word; *in; in++)
        if (*in != '_')
            *out++ = (char)tolower((unsigned char)*in);
    *out = '\0';
    return word;
}

static bool is_named_wrapper(const struct resolver *resolver, const char *function)
{
    EACH (pattern, resolver->options->alloc_fn)
        if (pattern_matches(*pattern, function))
            return true;
    return false;
}

static void classify_native(struct resolver *resolver, struct resolved_frame *resolved)
{
    const struct frame *frame = &resolved->frame;
    struct known_code *known = &resolver->known;
    const char *plain = NULL;
    if (frame->function) {
        plain = without_templates(&resolver->scratch, frame->function, "");
        known_code_match(known, FIELD_FUNCTION, plain, &resolved->traits);
    }
    known_code_match(known, FIELD_FILE, frame->file, &resolved->traits);
    const struct module *module = resolved->module;
    if (module && module->has_rust && !frame->file)
        known_code_match(known, FIELD_RUST, plain, &resolved->traits);
    enum trait owner = module ? module->owner : TRAIT_SYSTEM;
    if (module && is_mixed(module))
        owner = MIN(owner, owner_of(resolved->traits));
    resolved->owner = claimed_owner(resolver, frame->file, owner);
    if (module && !resolved->traits.advice)
        resolved->traits.advice = module->traits.advice;
    if (resolved->owner != TRAIT_USER || !plain)
        return;
    known_code_match(known, FIELD_WORD, as_word(&resolver->scratch, plain), &resolved->traits);
    if (is_named_wrapper(resolver, frame->function) || is_named_wrapper(resolver, plain))
        resolved->traits.bits |= 1U << TRAIT_WRAPPER;
}

static void classify_python(struct resolver *resolver, struct resolved_frame *resolved)
{
    match_path(resolver, resolved->frame.file, &resolved->traits);
    resolved->owner = claimed_owner(resolver, resolved->frame.file, owner_of(resolved->traits));
    if (is_named_wrapper(resolver, resolved->frame.function))
        resolved->traits.bits |= 1U << TRAIT_WRAPPER;
}

const char *resolver_source_line(struct resolver *resolver, const struct resolved_frame *resolved,
                                 uint32_t line)
{
    uint64_t built = resolver->recording->header.began;
    /* The extra second allows for trees that were copied in no particular order. */
    if (resolved->module && resolved->module->binary.elf)
        built = MIN(built, resolved->module->binary.modified + NS_PER_SECOND);
    return source_text(&resolver->sources, &resolver->roots, resolved->frame.file, line, built);
}

static const char *source_of(struct resolver *resolver, const struct resolved_frame *resolved)
{
    const char *text = resolver_source_line(resolver, resolved, resolved->frame.line);
    return resolver_text(resolver, text ? text + strspn(text, " \t\f\v\r") : NULL);
}

static const struct resolved_frame *resolve(struct resolver *resolver, struct module *module,
                                            struct frame frame)
{
    if (frame.function && strlen(frame.function) > LONGEST_FULL_NAME)
        frame.function = without_templates(&resolver->scratch, frame.function, "<...>");
    frame.function = resolver_text(resolver, frame.function);
    frame.file = resolver_text(resolver, frame.file);
    frame.module = module ? module->name : NULL;
    frame.binary_lost = module && !module->binary.elf && !module->binary.debug_elf;
    const uint64_t key[] = {(uintptr_t)module, (uintptr_t)frame.function,     (uintptr_t)frame.file,
                            frame.line,        frame.line ? 0 : frame.offset, frame.inlined};
    bool is_new;
    struct resolved_frame **slot = MAP_AT(&resolver->frames, key, struct resolved_frame *, &is_new);
    if (!is_new)
        return *slot;
    struct resolved_frame *resolved = *slot =
        ARENA_NEW(&resolver->report->arena, struct resolved_frame);
    *resolved = (struct resolved_frame){.frame = frame, .module = module};
    if (frame.python)
        classify_python(resolver, resolved);
    else
        classify_native(resolver, resolved);
    resolved->frame.mine = resolved->owner == TRAIT_USER;
    if (resolved->frame.mine && frame.file)
        resolved->frame.source = source_of(resolver, resolved);
    return resolved;
}

static const char *symbol_at(struct resolver *resolver, const struct module *module,
                             uint64_t address)
{
    const struct symbol *symbol = module ? symtab_find(&module->symtab, address) : NULL;
    return symbol ? demangled(&resolver->scratch, symtab_name(&module->symtab, symbol)) : NULL;
}

static resolved_frames resolve_lines(struct resolver *resolver, struct module *module,
                                     source_lines lines, uint64_t offset)
{
    resolved_frames found = {0};
    EACH (line, lines) {
        struct frame frame = {.function = line->function,
                              .file = line->file,
                              .line = line->line,
                              .offset = offset,
                              .inlined = line + 1 < lines.items + lines.count};
        if (!frame.function && !frame.inlined)
            frame.function = symbol_at(resolver, module, offset - 1);
        const struct resolved_frame *resolved = resolve(resolver, module, frame);
        *ARENA_PUSH(&resolver->arena, found) = resolved;
    }
    return found;
}

resolved_frames resolve_native(struct resolver *resolver, uint64_t frame)
{
    struct module *module = module_at(resolver, REC_FRAME_MODULE(frame));
    uint64_t return_address = REC_FRAME_ADDRESS(frame);
    const uint64_t key[] = {(uintptr_t)module, return_address};
    bool is_new;
    resolved_frames *found = MAP_AT(&resolver->addresses, key, resolved_frames, &is_new);
    if (is_new) {
        struct source_line fallback = {0};
        source_lines lines = {0};
        if (module && module->debug_info)
            lines = debug_info_lines(module->debug_info, return_address - 1);
        if (!lines.count && module && module->has_go)
            fallback = go_line_at(module->binary.elf, return_address - 1);
        *found = resolve_lines(resolver, module, lines.count ? lines : (source_lines){&fallback, 1},
                               return_address);
    }
    return *found;
}

resolved_frames resolve_tail_call(struct resolver *resolver, uint64_t frame, const char *callee)
{
    struct module *module = module_at(resolver, REC_FRAME_MODULE(frame));
    if (!module || !module->debug_info || !module->binary.elf || !callee)
        return (resolved_frames){0};
    const uint64_t key[] = {(uintptr_t)module, REC_FRAME_ADDRESS(frame), (uintptr_t)callee};
    bool is_new;
    resolved_frames *found = MAP_AT(&resolver->tail_calls, key, resolved_frames, &is_new);
    if (is_new) {
        uint64_t entry = code_call_target(module->binary.elf, REC_FRAME_ADDRESS(frame));
        *found = resolve_lines(resolver, module,
                               debug_info_tail_call(module->debug_info, entry, callee), entry + 1);
    }
    return *found;
}

int resolve_slot_owner(struct resolver *resolver, uint64_t frame, const struct rec_slot *slot)
{
    const struct module *module = module_at(resolver, REC_FRAME_MODULE(frame));
    return module && module->debug_info
               ? debug_info_slot_owner(module->debug_info, REC_FRAME_ADDRESS(frame) - 1, slot)
               : SLOT_IS_UNDESCRIBED;
}

const struct resolved_frame *resolve_java(struct resolver *resolver,
                                          const struct resolved_frame *callee)
{
    if (!resolver->runs_java && !(callee && has_trait(callee->traits, TRAIT_JAVA)))
        return NULL;
    if (!resolver->has_told_of_java)
        add_notice(resolver->report, NOTICE_INFO,
                   "Java's frames cannot be read, so a stack ends at the native function that Java "
                   "called, and all its Java callers share one finding");
    resolver->has_told_of_java = true;
    return resolve(resolver, NULL, (struct frame){.function = "{Java code}"});
}

const struct resolved_frame *resolve_python_line(struct resolver *resolver, const char *file,
                                                 const char *function, uint32_t line)
{
    return resolve(
        resolver, NULL,
        (struct frame){.function = function, .file = file, .line = line, .python = true});
}

const char *resolver_users_python(struct resolver *resolver, const char *file)
{
    if (!resolve_python_line(resolver, file, "", 0)->frame.mine)
        return NULL;
    return source_whole(&resolver->sources, &resolver->roots, file,
                        resolver->recording->header.began);
}

const struct resolved_frame *resolve_python(struct resolver *resolver, uint64_t line)
{
    const struct recording *recording = resolver->recording;
    if (line >= recording->python_lines.count)
        line = 0;
    const struct rec_python_line *record = &recording->python_lines.items[line];
    if (!resolver->python_at[line])
        resolver->python_at[line] =
            resolve(resolver, NULL,
                    (struct frame){.function = recording_text(recording, record->function),
                                   .file = recording_text(recording, record->file),
                                   .line = record->line,
                                   .python = true});
    return resolver->python_at[line];
}

const struct resolved_frame *whole_function(struct resolver *resolver,
                                            const struct resolved_frame *resolved)
{
    const struct symbol *symbol =
        resolved->module ? symtab_find(&resolved->module->symtab, resolved->frame.offset - 1)
                         : NULL;
    if (!symbol)
        return resolved;
    struct frame frame = {.function = resolved->frame.function, .offset = symbol->address};
    const struct resolved_frame *whole = resolve(resolver, resolved->module, frame);
    if (whole->frame.mine) { /* The library was linked into the user's binary. */
        struct resolved_frame *library = (struct resolved_frame *)whole;
        library->owner = TRAIT_NVIDIA;
        library->frame.mine = false;
    }
    return whole;
}

const char *runtime_call_at(struct resolver *resolver, const struct resolved_frame *resolved)
{
    const struct module *module = resolved->module;
    if (!module || !(module->has_runtime || module->owner == TRAIT_CUDA))
        return NULL;
    if (resolved->frame.function)
        return has_trait(resolved->traits, TRAIT_RUNTIME_CALL) ? resolved->frame.function : NULL;
    if (!module->has_runtime || !module->binary.elf || module->symtab.complete)
        return NULL;
    bool is_new;
    const char **name = MAP_AT(&resolver->stripped_calls, resolved, const char *, &is_new);
    if (is_new)
        *name = resolver_text(resolver,
                              code_runtime_call(module->binary.elf, resolved->frame.offset - 1));
    return *name;
}

bool is_static_library_call(const struct resolved_frame *resolved)
{
    return resolved->module && resolved->module->has_nvidia_library && !resolved->frame.line &&
           has_trait(resolved->traits, TRAIT_NVIDIA_CALL);
}

bool in_users_module(const struct resolved_frame *resolved)
{
    return resolved->module && resolved->module->owner == TRAIT_USER;
}

bool is_unreadable(const struct resolved_frame *resolved)
{
    return resolved->frame.binary_lost;
}
