#include "preload/pools/cupy/shortcuts.h"

#include "common/text.h"
#include "preload/holders/holders.h"
#include "preload/pools/pool.h"
#include "preload/pools/python_api.h"
#include "preload/system/dynamic_section.h"

enum {
    ROUNDING = 512,     /* of a request, in the pool */
    DEALLOC_WITHIN = 12 /* words of a type object, whose header differs between builds */
};

/* The end of a BaseMemory. */
struct memory {
    uint64_t address, size;
    int device;
};

static struct pool_ref *const pool = &known_pools[POOL_CUPY];
static struct {
    __typeof__(((struct fast_method *)0)->function) malloc;
    void (*dealloc)(object *);
    object *base_memory, *memory_pointer;
    size_t memory_offset, owner_offset; /* The second is that of a MemoryPointer's BaseMemory. */
} cupy;

/* A wrapper's offer to book the block, which lies on its stack. Whether the pool is reached at all
 * is left to CuPy, which asks for the hooks just then. */
struct offer {
    uint64_t freed; /* the block's address, in a destructor */
    bool is_taken;
};

/* Greenlets do not return in order, so an offer is never put back. Its block gets the hook. */
static __thread struct offer *open_offer;

/* A finalizer may use the pool between an offer and the wrapped function's own question. It then
 * asks from deeper in the stack, whereas that function always asks from the same depth. The two
 * depths, of an allocation and a free, are learned from questions that the right hook has followed.
 */
static _Atomic uintptr_t own_depths[2];
static __thread struct question {
    uintptr_t depth; /* below the offer, or 0 if there was none */
    uint64_t freed;
} declined;

EVERY_CALL bool cupy_shortcuts_take(bool program_has_hooks)
{
    struct offer *offer = open_offer;
    open_offer = NULL;
    struct question question = {0};
    if (USUALLY(offer))
        question = (struct question){(uintptr_t)offer - (uintptr_t)__builtin_frame_address(0),
                                     offer->freed};
    if (RARELY(!offer || program_has_hooks || question.depth != own_depths[question.freed != 0])) {
        declined = question;
        return false;
    }
    offer->is_taken = true;
    if (question.freed)
        pool_on_free(pool, question.freed);
    return true;
}

void cupy_shortcuts_learn(uint64_t freed)
{
    if (declined.depth && declined.freed == freed)
        own_depths[freed != 0] = declined.depth;
}

static struct memory *memory_in(object *base_memory)
{
    return (struct memory *)((char *)base_memory + cupy.memory_offset);
}

static object *owner_of(object *pointer)
{
    return *(object **)((char *)pointer + cupy.owner_offset);
}

SELDOM static void book_failure(object *size)
{
    object *error[3];
    py.PyErr_Fetch(&error[0], &error[1], &error[2]);
    object *module = py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "cupy.cuda.device");
    object *device = module ? py.PyObject_CallMethod(module, "get_device_id", NULL) : NULL;
    int number = device ? (int)python_api_number(device) : NO_DEVICE;
    py.Py_DecRef(device);
    py.PyErr_Clear();
    size_t bytes = roundup(python_api_number(size), (size_t)ROUNDING);
    if (bytes)
        pool_on_failure(pool, bytes, number);
    py.PyErr_Restore(error[0], error[1], error[2]);
}

EVERY_CALL static object *wrap_malloc(object *self, object *const *values, ptrdiff_t positional,
                                      object *names)
{
    struct offer offer = {0};
    open_offer = &offer;
    object *pointer = cupy.malloc(self, values, positional, names);
    open_offer = NULL;
    if (RARELY(!offer.is_taken))
        return pointer;
    if (RARELY(!pointer)) {
        book_failure(values[0]);
    } else if (USUALLY(py.PyObject_IsInstance(pointer, cupy.memory_pointer) == 1)) {
        const struct memory *block = memory_in(owner_of(pointer));
        pool_on_alloc(pool, block->address, block->size, block->device);
    }
    holders_serve(); /* The thread has the GIL, and not the pool's lock. */
    return pointer;
}

EVERY_CALL static void wrap_dealloc(object *self)
{
    struct offer offer = {.freed = memory_in(self)->address};
    open_offer = offer.freed ? &offer : NULL;
    cupy.dealloc(self);
    open_offer = NULL;
}

static size_t number_in(object *owner, const char *name)
{
    object *value = py.PyObject_GetAttrString(owner, name);
    size_t number = python_api_number(value);
    py.Py_DecRef(value);
    return number;
}

/* The offset of the last so many bytes of the class's objects, or 0 if they have too few. */
static size_t offset_of_end(object *class, size_t bytes)
{
    size_t size = number_in(class, "__basicsize__");
    return size >= 2 * sizeof(void *) + bytes ? size - bytes : 0;
}

/* What is written into a new BaseMemory, which owns nothing, must come out of its attributes. */
static bool has_known_fields(object *probe)
{
    struct memory *fields = memory_in(probe);
    if (fields->address || fields->size || fields->device)
        return false;
    *fields = (struct memory){1, 2, 3};
    bool is_known = number_in(probe, "ptr") == 1 && number_in(probe, "size") == 2 &&
                    number_in(probe, "device_id") == 3;
    *fields = (struct memory){0};
    return is_known;
}

static bool has_known_layout(void)
{
    cupy.memory_offset = offset_of_end(cupy.base_memory, sizeof(struct memory));
    cupy.owner_offset = offset_of_end(cupy.memory_pointer, sizeof(object *));
    object *probe = cupy.memory_offset ? py.PyObject_CallObject(cupy.base_memory, NULL) : NULL;
    object *arguments =
        probe && has_known_fields(probe) ? py.Py_BuildValue("(Oi)", probe, 0) : NULL;
    object *pointer = arguments ? py.PyObject_CallObject(cupy.memory_pointer, arguments) : NULL;
    bool is_known = pointer && cupy.owner_offset && owner_of(pointer) == probe;
    py.Py_DecRef(pointer);
    py.Py_DecRef(arguments);
    py.Py_DecRef(probe);
    return is_known;
}

static void **slot_of_malloc(object *class)
{
    struct fast_method *method = py.PyType_GetSlot(class, SLOT_OF_METHODS);
    for (; method && method->name; method++)
        if (same_text(method->name, "malloc") && method->flags == TAKES_FAST_KEYWORDS)
            return (void **)&method->function;
    return NULL;
}

/* Cython calls a class's __del__ only as long as the class has its own destructor. */
static void **slot_of_dealloc(object *class)
{
    if (py.PyType_GetSlot(class, SLOT_OF_FINALIZE))
        return NULL;
    void *dealloc = py.PyType_GetSlot(class, SLOT_OF_DEALLOC), **words = (void **)class;
    for (size_t i = 0; dealloc && i < DEALLOC_WITHIN; i++)
        if (words[i] == dealloc)
            return &words[i];
    return NULL;
}

static void wrap(void **slot, void **original, void *wrapper)
{
    struct dl_phdr_info module;
    if (!slot || !loader_find((uintptr_t)slot, &module))
        return;
    *original = *slot;
    dynamic_store(&module, slot, wrapper);
}

/* A bound method's hash is that of its function, so this must come before the program has one. */
void cupy_shortcuts_bind(void)
{
    if (cupy.base_memory)
        return;
    object *module = py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "cupy.cuda.memory");
    object *pools = module ? py.PyObject_GetAttrString(module, "MemoryPool") : NULL;
    object *pooled = pools ? py.PyObject_GetAttrString(module, "PooledMemory") : NULL;
    cupy.memory_pointer = pooled ? py.PyObject_GetAttrString(module, "MemoryPointer") : NULL;
    cupy.base_memory = cupy.memory_pointer ? py.PyObject_GetAttrString(module, "BaseMemory") : NULL;
    if (cupy.base_memory && py.PyObject_IsSubclass(pooled, cupy.base_memory) == 1 &&
        has_known_layout()) {
        wrap(slot_of_malloc(pools), (void **)&cupy.malloc, (void *)wrap_malloc);
        wrap(slot_of_dealloc(pooled), (void **)&cupy.dealloc, (void *)wrap_dealloc);
    }
    py.Py_DecRef(pools);
    py.Py_DecRef(pooled);
    py.PyErr_Clear();
}
