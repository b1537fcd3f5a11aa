/* Reads PyTorch's tensors in place. To ask PyTorch takes ten times as long as to look, so among
 * many tensors it is asked about only the first of each sort. Whatever is in doubt gets no answer
 * here. */
#ifndef CMT_HOLDERS_IN_PLACE_H
#define CMT_HOLDERS_IN_PLACE_H

#include "preload/holders/interpreter.h"
#include "preload/holders/tables.h"

#define TORCH_TENSOR "torch._C.TensorBase"

enum {
    FORM_BITS = 16
};

/* The start of a c10::StorageImpl. */
struct storage {
    const void *class;
    uint64_t counts;
    uint64_t address;
    uint64_t deleter, deleted; /* The second is what the first is given. */
};

/* Zeroed at the start of a walk. */
struct in_place {
    uint64_t tensors; /* that have been looked at */
    int native_at;    /* where a tensor's object points to its c10::TensorImpl, or 0 if unknown */
    int layout_at;    /* where that has its sizes, or 0 */
    const void *plain_class;     /* its virtual table, unless it is of a derived class */
    struct table plain_deleters; /* of storages whose address may be read */
    struct table forms; /* from the hash of a shape and a dtype to the bytes and a number */
};

/* What a look at one tensor shows. A field is 0 if PyTorch must be asked. */
struct glance {
    uint64_t address, bytes;
    uint16_t form; /* The same number means the same shape and dtype. */
    bool has_no_autograd;
};

struct glance in_place_look(struct in_place *known, object *tensor);
/* These give PyTorch's own answers, which prove that others like them can be read. */
void in_place_confirm_address(struct in_place *known, object *tensor, uint64_t address);
void in_place_confirm_bytes(struct in_place *known, object *tensor, uint64_t bytes);

/* Most of the time that a tensor takes is spent waiting for it to arrive in the cache. Its parts
 * lead to each other, so these are three tensors whose turns are ever further off. Any may be null.
 */
void in_place_fetch_ahead(const struct in_place *known, object *soon, object *later, object *last);
void in_place_close(struct in_place *known);

#endif
