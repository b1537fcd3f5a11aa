#include "preload/pools/cupy_shortcuts.h"

#include "common/text.h"
#include "preload/holders/holders.h"
#include "preload/pools/pool.h"
#include "preload/pools/python_api.h"
#include "preload/python/frames.h"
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
    object *base_memory, *memory_name;
    size_t memory_offset;
} cupy;

/* A wrapper's offer to book the block. Whether the pool is reached at all is left to CuPy, which
 * asks for the hooks just then. */
struct offer {
    const void *frame; /* of the caller, so that no finalizer in between takes it; null if none */
    uint64_t freed;    /* the block's address, in a destructor */
    bool is_taken;
};

static __thread struct offer offer;

/* Gives the offer that the wrapper must put back as it ends. */
static struct offer make_offer(uint64_t freed)
{
    struct offer outer = offer;
    offer = (struct offer){python_frames_are_readable() ? python_frames_top() : NULL, freed, false};
    return outer;
}

EVERY_CALL bool cupy_shortcuts_take(int (*program_has_hooks)(int))
{
    if (RARELY(!offer.frame || offer.frame != python_frames_top()))
        return false;
    offer.frame = NULL;
    if (RARELY(program_has_hooks(0)))
        return false;
    offer.is_taken = true;
    if (offer.freed)
        pool_on_free(pool, offer.freed);
    return true;
}

static struct memory *memory_in(object *base_memory)
{
    return (struct memory *)((char *)base_memory + cupy.memory_offset);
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

static void book_result(object *pointer)
{
    object *memory = py.PyObject_GetAttr(pointer, cupy.memory_name);
    if (USUALLY(memory && py.PyObject_IsInstance(memory, cupy.base_memory) == 1)) {
        const struct memory *block = memory_in(memory);
        pool_on_alloc(pool, block->address, block->size, block->device);
    } else {
        py.PyErr_Clear();
    }
    py.Py_DecRef(memory);
}

EVERY_CALL static object *wrap_malloc(object *self, object *const *values, ptrdiff_t positional,
                                      object *names)
{
    struct offer outer = make_offer(0);
    object *pointer = cupy.malloc(self, values, positional, names);
    bool is_taken = offer.is_taken;
    offer = outer;
    if (USUALLY(is_taken)) {
        USUALLY(pointer) ? book_result(pointer) : book_failure(values[0]);
        holders_serve(); /* The thread has the GIL, and not the pool's lock. */
    }
    return pointer;
}

EVERY_CALL static void wrap_dealloc(object *self)
{
    struct offer outer = make_offer(memory_in(self)->address);
    cupy.dealloc(self);
    offer = outer;
}

static size_t number_in(object *owner, const char *name)
{
    object *value = py.PyObject_GetAttrString(owner, name);
    size_t number = python_api_number(value);
    py.Py_DecRef(value);
    return number;
}

/* What is written into a new BaseMemory, which owns nothing, must come out of its attributes. */
static bool has_known_layout(void)
{
    size_t size = number_in(cupy.base_memory, "__basicsize__");
    if (size < 2 * sizeof(void *) + sizeof(struct memory))
        return false;
    cupy.memory_offset = size - sizeof(struct memory);
    object *probe = py.PyObject_CallObject(cupy.base_memory, NULL);
    if (!probe)
        return false;
    struct memory before = *memory_in(probe);
    bool is_known = !before.address && !before.size && !before.device;
    if (is_known) {
        *memory_in(probe) = (struct memory){1, 2, 3};
        is_known = number_in(probe, "ptr") == 1 && number_in(probe, "size") == 2 &&
                   number_in(probe, "device_id") == 3;
        *memory_in(probe) = before;
    }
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

static void **slot_of_dealloc(object *class)
{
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

/* A bound method's hash is that of its function, so this is done before the program can have one.
 */
void cupy_shortcuts_bind(void)
{
    if (cupy.base_memory)
        return;
    object *module = py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "cupy.cuda.memory");
    object *pools = module ? py.PyObject_GetAttrString(module, "MemoryPool") : NULL;
    object *pooled = pools ? py.PyObject_GetAttrString(module, "PooledMemory") : NULL;
    cupy.base_memory = pooled ? py.PyObject_GetAttrString(module, "BaseMemory") : NULL;
    if (cupy.base_memory && py.PyObject_IsSubclass(pooled, cupy.base_memory) == 1 &&
        has_known_layout() && (cupy.memory_name = py.PyUnicode_InternFromString("mem"))) {
        wrap(slot_of_malloc(pools), (void **)&cupy.malloc, (void *)wrap_malloc);
        wrap(slot_of_dealloc(pooled), (void **)&cupy.dealloc, (void *)wrap_dealloc);
    }
    py.Py_DecRef(pools);
    py.Py_DecRef(pooled);
    py.PyErr_Clear();
}
