#include "analysis/blame/resolver.h"

#include "analysis/blame/claims.h"
#include "analysis/books.h"
#include "analysis/symbols/debug_info.h"
#include "analysis/symbols/machine_code.h"
#include "analysis/symbols/names.h"
#include "analysis/symbols/sources.h"
#include "analysis/symbols/symtab.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_FULL_NAME = 100, /* beyond it, template arguments are left out */
};

struct module {
    const char *name;
    enum trait owner;
    struct traits traits;
    struct binary binary;
    struct symtab symtab;
    struct debug_info *debug_info;        /* or null */
    bool has_runtime, has_nvidia_library; /* linked in statically */
};

struct resolver {
    struct report *report;
    const struct options *options;
    struct arena arena;
    struct rules rules;
    claims claims;
    LIST(struct module *) opened;
    struct map modules, addresses, tail_calls, stripped_calls, places, texts, calls, traces,
        sources;
    /* Of the recording in use. */
    const struct recording *recording;
    struct arena scratch;
    struct roots roots;
    struct module **module_at;
    const struct place **python_at;
};

struct resolver *resolver_open(struct report *report, const struct options *options)
{
    struct arena arena = {0};
    struct resolver *resolver = ARENA_NEW(&arena, struct resolver);
    *resolver = (struct resolver){.report = report, .options = options, .arena = arena};
    rules_read(&resolver->rules, &resolver->arena);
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
                          &resolver->stripped_calls, &resolver->places,    &resolver->texts,
                          &resolver->calls,          &resolver->traces,    &resolver->sources};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    rules_free(&resolver->rules);
    arena_free(&resolver->scratch);
    struct arena arena = resolver->arena;
    arena_free(&arena);
}

void resolver_use(struct resolver *resolver, const struct recording *recording)
{
    struct arena *scratch = &resolver->scratch;
    arena_free(scratch);
    resolver->recording = recording;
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

const struct trace *resolver_trace(struct resolver *resolver, const struct trace *trace)
{
    const void *key[3 + trace->stack.count];
    key[0] = trace->call;
    key[1] = trace->site;
    key[2] = trace->truncated ? resolver : NULL;
    for (size_t i = 0; i < trace->stack.count; i++)
        key[3 + i] = trace->stack.items[i];
    bool is_new;
    struct trace **copy = MAP_AT(&resolver->traces, key, struct trace *, &is_new);
    if (is_new) {
        struct arena *arena = &resolver->report->arena;
        *copy = ARENA_NEW(arena, struct trace);
        **copy = *trace;
        (*copy)->stack.items = arena_alloc(arena, trace->stack.count, sizeof(void *));
        memcpy((*copy)->stack.items, key + 3, trace->stack.count * sizeof(void *));
    }
    return *copy;
}

static enum trait claimed_owner(const struct resolver *resolver, const char *path, enum trait owner)
{
    enum claim claim = claim_on(resolver->claims, path);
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

static void classify_module(struct resolver *resolver, struct module *module)
{
    const char *path = module->binary.path;
    rules_match(&resolver->rules, FIELD_MODULE, module->name, &module->traits);
    rules_match(&resolver->rules, FIELD_PATH, path, &module->traits);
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

static void read_module(struct resolver *resolver, struct module *module)
{
    static const char *const library_signs[] = {
        "cublasCreate_v2",  "cudnnCreate",    "cufftCreate",     "curandCreateGenerator",
        "cusolverDnCreate", "cusparseCreate", "ncclCommInitRank"};
    struct binary *binary = &module->binary;
    binary_open(binary, &resolver->roots,
                is_program(resolver, module) ? resolver->recording->header.pid : 0);
    /* A framework's debug information can take gigabytes, for frames that are folded anyway. */
    if (is_mixed(module) || resolver->options->mine.count)
        binary_open_debug_info(binary, &resolver->roots, resolver->options->debuginfod);
    if (binary->dwarf)
        module->debug_info = debug_info_open(&resolver->arena, binary->dwarf);
    symtab_read(&module->symtab, &resolver->arena, binary->elf, binary->debug_elf);
    tell_if_unreadable(resolver, module);
    if (!is_mixed(module))
        return;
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

static void classify_native(struct resolver *resolver, struct place *place)
{
    const struct frame *frame = &place->frame;
    struct rules *rules = &resolver->rules;
    const char *plain = NULL;
    if (frame->function) {
        plain = without_templates(&resolver->scratch, frame->function, "");
        rules_match(rules, FIELD_FUNCTION, plain, &place->traits);
    }
    rules_match(rules, FIELD_FILE, frame->file, &place->traits);
    const struct module *module = place->module;
    enum trait owner = module ? module->owner : TRAIT_SYSTEM;
    if (module && is_mixed(module))
        owner = MIN(owner, owner_of(place->traits));
    place->owner = claimed_owner(resolver, frame->file, owner);
    if (module && !place->traits.advice)
        place->traits.advice = module->traits.advice;
    if (place->owner != TRAIT_USER || !plain)
        return;
    rules_match(rules, FIELD_WORD, as_word(&resolver->scratch, plain), &place->traits);
    if (is_named_wrapper(resolver, frame->function) || is_named_wrapper(resolver, plain))
        place->traits.bits |= 1U << TRAIT_WRAPPER;
}

static void classify_python(struct resolver *resolver, struct place *place)
{
    rules_match(&resolver->rules, FIELD_PATH, place->frame.file, &place->traits);
    place->owner = claimed_owner(resolver, place->frame.file, owner_of(place->traits));
    if (is_named_wrapper(resolver, place->frame.function))
        place->traits.bits |= 1U << TRAIT_WRAPPER;
}

static const char *source_of(struct resolver *resolver, const struct place *place)
{
    uint64_t built = resolver->recording->header.began;
    /* The second allows for trees that were copied in no particular order. */
    if (place->module && place->module->binary.elf)
        built = MIN(built, place->module->binary.modified + NS_PER_SECOND);
    return resolver_text(resolver, source_text(&resolver->sources, &resolver->roots,
                                               place->frame.file, place->frame.line, built));
}

static const struct place *place_of(struct resolver *resolver, struct module *module,
                                    struct frame frame)
{
    if (frame.function && strlen(frame.function) > LONGEST_FULL_NAME)
        frame.function = without_templates(&resolver->scratch, frame.function, "<...>");
    frame.function = resolver_text(resolver, frame.function);
    frame.file = resolver_text(resolver, frame.file);
    frame.module = module ? module->name : NULL;
    const uint64_t key[] = {(uintptr_t)module, (uintptr_t)frame.function,     (uintptr_t)frame.file,
                            frame.line,        frame.line ? 0 : frame.offset, frame.inlined};
    bool is_new;
    struct place **slot = MAP_AT(&resolver->places, key, struct place *, &is_new);
    if (!is_new)
        return *slot;
    struct place *place = *slot = ARENA_NEW(&resolver->report->arena, struct place);
    *place = (struct place){.frame = frame, .module = module};
    if (frame.python)
        classify_python(resolver, place);
    else
        classify_native(resolver, place);
    place->frame.mine = place->owner == TRAIT_USER;
    if (place->frame.mine && frame.file)
        place->frame.source = source_of(resolver, place);
    return place;
}

static const char *symbol_at(struct resolver *resolver, const struct module *module,
                             uint64_t address)
{
    const struct symbol *symbol = module ? symtab_find(&module->symtab, address) : NULL;
    return symbol ? demangled(&resolver->scratch, symtab_name(&module->symtab, symbol)) : NULL;
}

static places places_of(struct resolver *resolver, struct module *module, source_lines lines,
                        uint64_t offset)
{
    places found = {0};
    EACH (line, lines) {
        struct frame frame = {.function = line->function,
                              .file = line->file,
                              .line = line->line,
                              .offset = offset,
                              .inlined = line + 1 < lines.items + lines.count};
        if (!frame.function && !frame.inlined)
            frame.function = symbol_at(resolver, module, offset - 1);
        const struct place *place = place_of(resolver, module, frame);
        *ARENA_PUSH(&resolver->arena, found) = place;
    }
    return found;
}

places resolve_native(struct resolver *resolver, uint64_t frame)
{
    struct module *module = module_at(resolver, REC_FRAME_MODULE(frame));
    uint64_t return_address = REC_FRAME_ADDRESS(frame);
    const uint64_t key[] = {(uintptr_t)module, return_address};
    bool is_new;
    places *found = MAP_AT(&resolver->addresses, key, places, &is_new);
    if (is_new) {
        struct source_line unknown = {0};
        source_lines lines = {0};
        if (module && module->debug_info)
            lines = debug_info_lines(module->debug_info, return_address - 1);
        *found = places_of(resolver, module, lines.count ? lines : (source_lines){&unknown, 1},
                           return_address);
    }
    return *found;
}

places resolve_tail_call(struct resolver *resolver, uint64_t frame, const char *callee)
{
    struct module *module = module_at(resolver, REC_FRAME_MODULE(frame));
    if (!module || !module->debug_info || !module->binary.elf || !callee)
        return (places){0};
    const uint64_t key[] = {(uintptr_t)module, REC_FRAME_ADDRESS(frame), (uintptr_t)callee};
    bool is_new;
    places *found = MAP_AT(&resolver->tail_calls, key, places, &is_new);
    if (is_new) {
        uint64_t entry = code_call_target(module->binary.elf, REC_FRAME_ADDRESS(frame));
        *found = places_of(resolver, module,
                           debug_info_tail_call(module->debug_info, entry, callee), entry + 1);
    }
    return *found;
}

const struct place *resolve_python(struct resolver *resolver, uint64_t line)
{
    const struct recording *recording = resolver->recording;
    if (line >= recording->python_lines.count)
        line = 0;
    const struct rec_python_line *record = &recording->python_lines.items[line];
    if (!resolver->python_at[line])
        resolver->python_at[line] =
            place_of(resolver, NULL,
                     (struct frame){.function = recording_text(recording, record->function),
                                    .file = recording_text(recording, record->file),
                                    .line = record->line,
                                    .python = true});
    return resolver->python_at[line];
}

const struct place *whole_function(struct resolver *resolver, const struct place *place)
{
    const struct symbol *symbol =
        place->module ? symtab_find(&place->module->symtab, place->frame.offset - 1) : NULL;
    if (!symbol)
        return place;
    struct frame frame = {.function = place->frame.function, .offset = symbol->address};
    const struct place *whole = place_of(resolver, place->module, frame);
    if (whole->frame.mine) { /* a library that was linked into the user's binary */
        struct place *library = (struct place *)whole;
        library->owner = TRAIT_NVIDIA;
        library->frame.mine = false;
    }
    return whole;
}

const char *runtime_call_at(struct resolver *resolver, const struct place *place)
{
    const struct module *module = place->module;
    if (!module || !(module->has_runtime || module->owner == TRAIT_CUDA))
        return NULL;
    if (place->frame.function)
        return has_trait(place->traits, TRAIT_RUNTIME_CALL) ? place->frame.function : NULL;
    if (!module->has_runtime || !module->binary.elf || module->symtab.complete)
        return NULL;
    bool is_new;
    const char **name = MAP_AT(&resolver->stripped_calls, place, const char *, &is_new);
    if (is_new)
        *name =
            resolver_text(resolver, code_runtime_call(module->binary.elf, place->frame.offset - 1));
    return *name;
}

bool is_static_library_call(const struct place *place)
{
    return place->module && place->module->has_nvidia_library && !place->frame.line &&
           has_trait(place->traits, TRAIT_NVIDIA_CALL);
}

bool in_users_module(const struct place *place)
{
    return place->module && place->module->owner == TRAIT_USER;
}

bool is_unreadable(const struct place *place)
{
    return place->module && !place->module->binary.elf && !place->module->binary.debug_elf;
}
