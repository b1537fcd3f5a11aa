/* The part of a walk that leads to blocks, as a tree of steps, each with the words that Python has
 * for it. Only these few objects are searched for how they refer to each other. */
#ifndef CMT_HOLDERS_TRAIL_H
#define CMT_HOLDERS_TRAIL_H

#include "preload/holders/heap.h"

enum step_form {
    STEP_HIDDEN, /* An object in between, such as a cell or an instance's dictionary. */
    STEP_ROOT,
    STEP_ATTRIBUTE, /* .name */
    STEP_INDEX,     /* [3] */
    STEP_KEY,       /* ['name'] */
    STEP_ITEM,      /* [*] */
    STEP_ENCLOSED,  /* .__closure__['name'] */
    STEP_DEFAULT,   /* .__defaults__['name'] */
    STEP_CACHED,    /* (*), a result or an argument in an lru_cache */
};

/* How the items of a step's object are written, if not as usual. */
enum step_part {
    PART_NONE,
    PART_ATTRIBUTES,
    PART_CLOSURE,
    PART_DEFAULTS,
    PART_CACHE,
    PART_THREADS, /* A threading.local has the attributes of each thread in a dictionary apart. */
};

/* Step 0 is none. */
struct step {
    object *object;
    object *dict; /* its attributes, if it has steps below it */
    object *name; /* a str, */
    const char *native_name;
    uint64_t index;
    uint32_t node, parent;
    uint32_t root; /* in the heap's roots, if it is one */
    uint32_t children;
    uint32_t crowd; /* the child that is one, or 0 */
    uint8_t form, part;
    bool is_crowd;  /* It stands for many tensors in a list or a deque, each with one block. */
    uint64_t bound; /* of a deque or an lru_cache */
    /* The serial number of the oldest block below it, and the latest of those among its children.
     * They lie far apart in a container that is filled as the program goes on. */
    uint64_t oldest, youngest_child;
    uint32_t counted_for; /* the path of which it has been counted as an entry */
    uint32_t graph_path;  /* that of the graph which hangs on it */
};

struct trail {
    LIST(struct step) steps; /* A parent comes before its children. */
    uint32_t *of_node;       /* indexed like the heap's nodes */
    /* A hash table of the steps that their parents refer to. Its size is a power of two. */
    uint32_t *of_object;
    size_t of_object_size;
};

/* It may make objects, so the threads must be running. */
void trail_build(struct trail *trail, struct heap *heap);
/* Finds the words. The threads must stand still from here for as long as the names are used. */
void trail_name_steps(struct trail *trail, struct heap *heap);
void trail_free(struct trail *trail);

/* The last step of the path to a node. */
struct step *trail_step_of(const struct trail *trail, const struct heap *heap, uint32_t node);

#endif
