/* The search is conservative, like a leak checker's: any word that equals an address counts. It
 * starts from static data and from each frame of the thread, and follows pointers to the blocks of
 * glibc's malloc, which are called objects here. A level is 0 for static data, 1 for the outermost
 * frame, and so on.
 *
 * A first pass gives each object the outermost level that reaches it at all. A second pass records
 * the addresses that lie only a few objects away from some level. CUDA's own lists have every
 * address too, but they lie further from the program's variables than that. */
#include "preload/intercept/pointer_scan.h"

#include "common/text.h"
#include "common/util.h"
#include "ledger/injection.h"
#include "preload/stack/module.h"
#include "preload/system/loader.h"
#include "preload/system/loader_error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

/* These are DWARF's numbers. A call keeps these registers, and the first is the frame pointer. */
#ifdef __x86_64__
static const int kept_registers[] = {6, 3, 12, 13, 14, 15};
#else
static const int kept_registers[] = {29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
#endif

enum {
    MOST_HOPS = 3,
    NODE_BITS = 19,
    MOST_NODES = 1 << (NODE_BITS - 1),
    MOST_BYTES = 256 << 20,
    MOST_BYTES_OF_OBJECT = 1 << 20, /* The rest of a larger one is taken for plain data. */
    BUFFER_WORDS = 4096,
    THREAD_DESCRIPTOR_BYTES = 1792, /* glibc's holds the thread's argument and its keys' values. */
};

/* An address that was met. It is a block, an object, or neither. */
struct node {
    uintptr_t address;
    uint32_t account, size; /* The first is a block's, and the second an object's. */
    uint32_t owner;         /* The outermost level that reaches it. */
    struct node *next_waiting;
    /* The second pass last came by from here. Roots are counted from 1. */
    uint32_t root, level, hops;
};

struct frame_state {
    uintptr_t stack_pointer, registers[COUNT_OF(kept_registers)];
};

/* It is mapped, since malloc might give it memory that the program has stale pointers to. */
struct search {
    struct ledger *ledger;
    __typeof__(_Unwind_GetIP) *get_ip;
    __typeof__(_Unwind_GetCFA) *get_cfa;
    __typeof__(_Unwind_GetGR) *get_register;
    struct frame_state frames[REC_MAX_DEPTH + 1]; /* The innermost comes first. */
    uint32_t depth, node_count, root;
    uint64_t bytes_read;
    bool is_second_pass;
    const struct frame_state *frame; /* This is null for static data. */
    struct rec_reference place;
    struct node *waiting;
    uintptr_t buffers[MOST_HOPS + 1][BUFFER_WORDS];
    struct node nodes[1 << NODE_BITS];
};

static bool is_spent(const struct search *search)
{
    return search->node_count >= MOST_NODES || search->bytes_read >= MOST_BYTES;
}

/* The kernel does the reading, so a wild pointer or another thread's munmap cannot fault. */
static size_t read_words(uintptr_t address, uintptr_t *words, size_t count)
{
    struct iovec to = {words, count * sizeof *words}, from = {(void *)address, to.iov_len};
    ssize_t got = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    return got < 0 ? 0 : (size_t)got / sizeof *words;
}

/* Returns the address's node, or else the vacant one that it would get. */
static struct node *node_for(struct search *search, uintptr_t address)
{
    size_t i = address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - NODE_BITS);
    while (search->nodes[i].address && search->nodes[i].address != address)
        i = (i + 1) % COUNT_OF(search->nodes);
    return &search->nodes[i];
}

static bool claim(struct search *search, struct node *node, uintptr_t address)
{
    if (node->address || is_spent(search))
        return false;
    search->node_count++;
    node->address = address;
    return true;
}

/* A context is CUDA's own object, so it gets a node that leads nowhere. */
static void add_block(void *argument, const struct rec_block *block)
{
    struct search *search = argument;
    struct node *node = node_for(search, block->address);
    if (block->address >= LEAST_SEARCHED_ADDRESS && claim(search, node, block->address))
        node->account = block->account;
    if (block->context)
        claim(search, node_for(search, block->context), block->context);
}

/* The word before an object has its size and three flags. Returns 0 if it is no live object. */
static uint32_t object_size(const struct search *search, uintptr_t address)
{
    enum {
        FOLLOWS_LIVE = 1,
        IS_MAPPED = 2,
        FLAGS = 7,
        LEAST_SIZE = 32,
        PAGE = 4096
    };
    struct dl_phdr_info module;
    uintptr_t header, next;
    bool is_on_stack =
        address >= (uintptr_t)&header && address <= search->frames[search->depth - 1].stack_pointer;
    if (is_on_stack || loader_find(address, &module) || !read_words(address - 8, &header, 1))
        return 0;
    uintptr_t size = header & ~(uintptr_t)FLAGS;
    bool is_live = size >= LEAST_SIZE && size % 16 == 0 && size <= UINT32_MAX;
    if (is_live && header & IS_MAPPED)
        is_live = (address - 16 + size) % PAGE == 0;
    else if (is_live)
        is_live = read_words(address - 8 + size, &next, 1) && next & FOLLOWS_LIVE;
    return is_live ? (uint32_t)MIN(size - (header & IS_MAPPED ? 16 : 8), MOST_BYTES_OF_OBJECT) : 0;
}

static void scan(struct search *search, uintptr_t start, size_t size, const struct node *object,
                 uint32_t hops);

/* A place is worth recording unless an outer level has led here by a way that was no longer. */
static void approach(struct search *search, struct node *node, const struct node *object,
                     uint32_t hops)
{
    uint32_t level = search->place.level;
    if (node->root && node->hops <= hops && (node->level < level || node->root == search->root))
        return;
    node->root = search->root;
    node->level = level;
    node->hops = hops;
    if (node->account) {
        struct rec_reference reference = search->place;
        reference.account = node->account;
        reference.address = node->address;
        reference.owner_level = object ? MIN(object->owner, level) : level;
        ledger_reference(search->ledger, &reference);
    } else if (node->size && hops < MOST_HOPS) {
        scan(search, node->address, node->size, node, hops + 1);
    }
}

/* The word lies in `object`, or is a root if that is null. */
static void meet(struct search *search, uintptr_t word, const struct node *object, uint32_t hops)
{
    if (word < LEAST_SEARCHED_ADDRESS)
        return;
    struct node *node = node_for(search, word);
    if (!node->address) {
        if (word % 8 || word >> 48)
            return;
        word -= word % 16; /* An array from new[] may begin after a count of its items. */
        node = node_for(search, word);
    }
    if (search->is_second_pass) {
        if (node->address)
            approach(search, node, object, hops);
    } else if (claim(search, node, word) && (node->size = object_size(search, word))) {
        node->owner = search->place.level;
        node->next_waiting = search->waiting;
        search->waiting = node;
    }
}

static void meet_root(struct search *search, uintptr_t word, uintptr_t address, int in_register)
{
    const struct frame_state *frame = search->frame;
    search->root++;
    if (frame)
        search->place.slot =
            (struct rec_slot){.in_register = in_register,
                              .from_cfa = (int32_t)(address - frame[1].stack_pointer),
                              .from_stack_pointer = (int32_t)(address - frame->stack_pointer),
                              .from_frame_pointer = (int32_t)(address - frame->registers[0])};
    meet(search, word, NULL, 0);
}

static void scan(struct search *search, uintptr_t start, size_t size, const struct node *object,
                 uint32_t hops)
{
    uintptr_t *words = search->buffers[hops], at = roundup(start, sizeof *words),
              end = start + size;
    size_t count = 1;
    for (; count && at < end && !is_spent(search); at += count * 8) {
        count = read_words(at, words, MIN((end - at) / 8, BUFFER_WORDS));
        search->bytes_read += count * 8;
        for (size_t i = 0; i < count; i++)
            if (object)
                meet(search, words[i], object, hops);
            else
                meet_root(search, words[i], at + i * 8, NO_REGISTER);
    }
}

static void scan_waiting_objects(struct search *search)
{
    for (struct node *object; (object = search->waiting);) {
        search->waiting = object->next_waiting;
        scan(search, object->address, object->size, object, 0);
    }
}

/* CUDA, the tracer and malloc lead to every address, which says nothing about the program. So does
 * the tracer's unwinder, which remembers pages of the stack that are now full of stale words. */
static bool knows_every_block(const struct dl_phdr_info *module)
{
    static const char *const names[] = {"libcuda", "libcumemtrace", "libcupti", "libnvidia-",
                                        "libc.so", "ld-linux",      "libunwind"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(base_name(module->dlpi_name), names[i]))
            return true;
    return false;
}

struct static_visitor {
    void (*visit)(void *argument, uintptr_t start, size_t size);
    void *argument;
};

static int visit_static_data(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    const struct static_visitor *visitor = argument;
    for (size_t i = 0; i < module->dlpi_phnum && !knows_every_block(module); i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            visitor->visit(visitor->argument, module->dlpi_addr + segment->p_vaddr,
                           segment->p_memsz);
        else if (segment->p_type == PT_TLS && module->dlpi_tls_data)
            visitor->visit(visitor->argument, (uintptr_t)module->dlpi_tls_data, segment->p_memsz);
    }
    return 0;
}

static void scan_roots(void *search, uintptr_t start, size_t size)
{
    scan(search, start, size, NULL, 0);
}

/* A frame also has its callers' saved registers, but those have been met at their own level. */
static void make_pass(struct search *search)
{
    search->frame = NULL;
    search->place = (struct rec_reference){0};
    dl_iterate_phdr(visit_static_data, &(struct static_visitor){scan_roots, search});
    scan_roots(search, (uintptr_t)pthread_self(), THREAD_DESCRIPTOR_BYTES);
    scan_waiting_objects(search);
    /* The outermost frame only starts the program or the thread, and its end is not known. */
    for (uint32_t level = 2; level <= search->depth; level++) {
        const struct frame_state *frame = search->frame = &search->frames[search->depth - level];
        search->place.level = level;
        for (size_t i = 0; i < COUNT_OF(kept_registers); i++)
            meet_root(search, frame->registers[i], 0, kept_registers[i]);
        if (frame[1].stack_pointer > frame->stack_pointer)
            scan_roots(search, frame->stack_pointer, frame[1].stack_pointer - frame->stack_pointer);
        scan_waiting_objects(search);
    }
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct search *search = argument;
    uintptr_t address = search->get_ip(context);
    if (!address || search->depth == COUNT_OF(search->frames))
        return _URC_END_OF_STACK;
    if (module_is_own(address))
        return _URC_NO_REASON;
    struct frame_state *frame = &search->frames[search->depth++];
    frame->stack_pointer = search->get_cfa(context);
    for (size_t i = 0; i < COUNT_OF(kept_registers); i++)
        frame->registers[i] = search->get_register(context, kept_registers[i]);
    return _URC_NO_REASON;
}

static bool find_frames(struct search *search)
{
    void *error = loader_set_error_aside();
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);
    __typeof__(_Unwind_Backtrace) *backtrace = library ? dlsym(library, "_Unwind_Backtrace") : NULL;
    if (backtrace) {
        search->get_ip = dlsym(library, "_Unwind_GetIP");
        search->get_cfa = dlsym(library, "_Unwind_GetCFA");
        search->get_register = dlsym(library, "_Unwind_GetGR");
        backtrace(add_frame, search);
    }
    loader_restore_error(error);
    return search->depth > 0;
}

uint32_t references_record(struct ledger *ledger)
{
    struct search *search =
        mmap(NULL, sizeof *search, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (search == MAP_FAILED)
        return 0;
    search->ledger = ledger;
    if (find_frames(search)) {
        ledger_each_block(ledger, add_block, search);
        make_pass(search);
        search->is_second_pass = true;
        make_pass(search);
    }
    /* Nothing is read where a sandbox forbids the call. */
    uint32_t depth = search->bytes_read && !is_spent(search) ? search->depth : 0;
    munmap(search, sizeof *search);
    return depth;
}

static void flag_globals(void *ledger, uintptr_t start, size_t size)
{
    uintptr_t first = roundup(start, sizeof(uint64_t));
    if (first < start + size)
        ledger_find_in_globals(ledger, (const uint64_t *)first,
                               (start + size - first) / sizeof(uint64_t));
}

void references_flag_globals(struct ledger *ledger)
{
    dl_iterate_phdr(visit_static_data, &(struct static_visitor){flag_globals, ledger});
}
