#include "preload/holders/torch/in_place.h"

#include "preload/python/fingerprint.h"
#include "preload/system/exports.h"

enum {
    MANY_TENSORS = 1000,
    MOST_DIMENSIONS = 5, /* More lie in a block apart. */
    WIDEST_ELEMENT = 16,
    LAST_OBJECT_PLACE = 64, /* in a c10::TensorImpl, which points back to its object */
    TENSOR_BYTES = 184,
};

/* The start of a c10::TensorImpl. */
struct native {
    const void *class;
    uint64_t counts;
    const struct storage *storage;
    const void *autograd, *extras;
};

/* What follows the pointer to its object. */
struct layout {
    uint64_t dimensions, sizes[MOST_DIMENSIONS], strides[MOST_DIMENSIONS];
    uint64_t offset, elements;
    uint16_t dtype;
};

static const struct native *native_of(const struct in_place *known, const object *tensor)
{
    return tensor && known->native_at ? FIELD(const void *, tensor, known->native_at) : NULL;
}

/* The places have changed from version to version. One without _data_address is older still, and
 * has its storage elsewhere. */
static void find_places(struct in_place *known, object *tensor)
{
    const struct getter *getter = getter_of(base_named(type_of(tensor), TORCH_TENSOR), "_cdata");
    uintptr_t native = take_number(call_getter(getter, tensor));
    if (!native || !module_item("torch._C", "_data_address"))
        return;
    for (int at = python_layout.header + 8; at >= python_layout.header; at -= 8)
        if (FIELD(uintptr_t, tensor, at) == native)
            known->native_at = at;
    for (int at = sizeof(struct native); at <= LAST_OBJECT_PLACE; at += 8)
        if ((FIELD(uintptr_t, native, at) | 1) == ((uintptr_t)tensor | 1))
            known->layout_at = at + 8;
    void *const *table = exports_find("_ZTVN3c1010TensorImplE");
    known->plain_class = table && known->layout_at ? table + 2 : NULL;
}

/* Null unless the storage owns its memory. */
static const struct storage *owner_in(const struct native *native)
{
    const struct storage *storage = native ? native->storage : NULL;
    return storage && storage->deleter && storage->address == storage->deleted ? storage : NULL;
}

/* Null for a sparse, nested or symbolic tensor, which keeps its shape elsewhere. */
static const struct layout *layout_of(const struct in_place *known, const struct native *native)
{
    if (!native || native->class != known->plain_class || native->extras)
        return NULL;
    const struct layout *layout = (const void *)((const char *)native + known->layout_at);
    return layout->dimensions <= MOST_DIMENSIONS ? layout : NULL;
}

static uint64_t key_of(const struct layout *layout)
{
    struct fingerprint print = {layout->dimensions << 16 | layout->dtype | 1ULL << 63, 0};
    for (size_t i = 0; i < MIN(layout->dimensions, MOST_DIMENSIONS); i++)
        print = fingerprint_mix(print, 0, layout->sizes[i]);
    return print.low | 1ULL << 63;
}

struct glance in_place_look(struct in_place *known, object *tensor)
{
    if (++known->tensors == MANY_TENSORS)
        find_places(known, tensor);
    const struct native *native = native_of(known, tensor);
    const struct storage *storage = owner_in(native);
    const struct layout *layout = layout_of(known, native);
    uint64_t form = layout ? table_get(&known->forms, key_of(layout)) : 0;
    bool is_plain = storage && table_get(&known->plain_deleters, storage->deleter);
    return (struct glance){is_plain ? storage->address : 0, form >> FORM_BITS, (uint16_t)form,
                           form && !native->autograd};
}

void in_place_confirm_address(struct in_place *known, object *tensor, uint64_t address)
{
    const struct storage *storage = owner_in(native_of(known, tensor));
    if (storage && address && storage->address == address)
        table_set(&known->plain_deleters, storage->deleter, true);
}

void in_place_confirm_bytes(struct in_place *known, object *tensor, uint64_t bytes)
{
    const struct layout *layout = layout_of(known, native_of(known, tensor));
    uint64_t elements = 1, number = known->forms.count + 1;
    for (size_t i = 0; layout && i < MIN(layout->dimensions, MOST_DIMENSIONS); i++)
        elements *= layout->sizes[i];
    bool agrees = layout && elements && elements == layout->elements && bytes >= elements &&
                  bytes % elements == 0 && bytes / elements <= WIDEST_ELEMENT;
    if (agrees && !(number >> FORM_BITS) && !(bytes >> (64 - FORM_BITS)))
        table_set(&known->forms, key_of(layout), bytes << FORM_BITS | number);
}

void in_place_fetch_ahead(const struct in_place *known, object *soon, object *later, object *last)
{
    const struct native *near = native_of(known, soon), *far = native_of(known, later);
    if (near && near->storage)
        __builtin_prefetch(&near->storage->deleter);
    for (int at = 0; far && at < TENSOR_BYTES; at += CACHE_LINE)
        __builtin_prefetch((const char *)far + at);
    if (last)
        __builtin_prefetch((const char *)last + python_layout.header);
}

void in_place_close(struct in_place *known)
{
    table_free(&known->plain_deleters);
    table_free(&known->forms);
}
