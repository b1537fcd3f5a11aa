/* cumemtrace.h: talk to the tracer from a program.
 *
 * Nothing here needs a link flag. Without the tracer every call does nothing, so the calls can
 * stay in production code. libcumemtrace.so exports each function under the name shown, so other
 * languages find them with dlsym. All of them are thread-safe, keep errno, and copy the strings
 * that they are given.
 */
#ifndef CUMEMTRACE_H
#define CUMEMTRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What is live in this process. Bytes are those asked for. */
struct cumemtrace_totals {
    size_t size;          /* set by the caller to sizeof, so that the struct can grow */
    uint64_t blocks;      /* from CUDA, pools' segments and pinned memory included */
    uint64_t bytes;       /* in those blocks */
    uint64_t pool_blocks; /* handed out by pools, inside the blocks above */
    uint64_t pool_bytes;  /* in those blocks */
    uint64_t handles;     /* streams, events and the like */
    uint64_t peak_bytes;  /* the most GPU memory that was live at once */
    uint64_t allocations; /* ever made; the serial number of the latest */
    uint64_t marks;       /* ever made */
};

/* An iteration ends here. The label names a series, whose marks are numbered: trial#1, trial#2.
 * A trailing number in the label does not start a new series. No device synchronisation. */
void cumemtrace_mark(const char *label);

/* A pool, named by the caller, has handed out a block, has taken it back, or is gone. Call
 * cumemtrace_pool_free before the block can be handed out again, and cumemtrace_pool_alloc
 * after it was. Blocks that are still out when their pool is destroyed are leaks. */
void cumemtrace_pool_alloc(const char *pool, const void *ptr, size_t size);
void cumemtrace_pool_free(const char *pool, const void *ptr);
void cumemtrace_pool_destroy(const char *pool);

/* In place of a device's number. The first is the device of the memory that the block lies in, or
 * for a failed request the thread's current device. */
#define CUMEMTRACE_ANY_DEVICE (-1)
#define CUMEMTRACE_HOST (-2)

/* Like cumemtrace_pool_alloc, for a pool whose memory the tracer did not see allocated. */
void cumemtrace_pool_alloc_on(const char *pool, const void *ptr, size_t size, int device);
/* A pool has refused a request for lack of memory. The report gets an `out-of-memory` finding that
 * says who held the pool's memory, and whether fragmentation was the cause. */
void cumemtrace_pool_fail(const char *pool, size_t size, int device);

/* Reports what is live now, as the signal does. The program goes on while the report is made. */
void cumemtrace_dump(void);

/* Fills *totals, whose size field must be set. Returns 1, or 0 without the tracer. */
int cumemtrace_get_totals(struct cumemtrace_totals *totals);

/* What the calling thread allocates between these two is meant to stay: it is `retained`, never a
 * `leak` or `growth`. Scopes nest. A scope that has not ended when the process does keeps nothing.
 */
void cumemtrace_keep_begin(void);
void cumemtrace_keep_end(void);

/* Writes the path of this process's recording. Returns its length, or 0 if there is no recording
 * yet, no tracer, or no room in the buffer. */
size_t cumemtrace_recording_path(char *buffer, size_t size);

#ifndef CUMEMTRACE_IMPLEMENTATION
/* The calls above go through a weak reference, which is null without the tracer. Its address is
 * taken from the global offset table by hand: in a program that is not position-independent, the
 * compiler would take it to be null for good. */
#if defined(__linux__) && defined(__x86_64__) && !defined(__CUDA_ARCH__)
#define CUMEMTRACE_FIND_(name, found) \
    __asm__(".weak " #name "\n\tmovq " #name "@GOTPCREL(%%rip), %0" : "=r"(found))
#elif defined(__linux__) && defined(__aarch64__) && !defined(__CUDA_ARCH__)
#define CUMEMTRACE_FIND_(name, found)                                                         \
    __asm__(".weak " #name "\n\tadrp %0, :got:" #name "\n\tldr %0, [%0, :got_lo12:" #name "]" \
            : "=r"(found))
#else
#define CUMEMTRACE_FIND_(name, found) ((found) = 0)
#endif

#define CUMEMTRACE_FORWARD_(type, name, parameters, call, absent) \
    static __inline__ type name##_if_traced parameters            \
    {                                                             \
        __typeof__(name) *found;                                  \
        CUMEMTRACE_FIND_(name, found);                            \
        if (found) {                                              \
            call;                                                 \
        }                                                         \
        absent;                                                   \
    }

/* clang-format off */
CUMEMTRACE_FORWARD_(void, cumemtrace_mark, (const char *label), found(label), (void)0)
CUMEMTRACE_FORWARD_(void, cumemtrace_pool_alloc, (const char *pool, const void *ptr, size_t size),
                    found(pool, ptr, size), (void)0)
CUMEMTRACE_FORWARD_(void, cumemtrace_pool_free, (const char *pool, const void *ptr),
                    found(pool, ptr), (void)0)
CUMEMTRACE_FORWARD_(void, cumemtrace_pool_destroy, (const char *pool), found(pool), (void)0)
CUMEMTRACE_FORWARD_(void, cumemtrace_pool_alloc_on,
                    (const char *pool, const void *ptr, size_t size, int device),
                    found(pool, ptr, size, device), (void)0)
CUMEMTRACE_FORWARD_(void, cumemtrace_pool_fail, (const char *pool, size_t size, int device),
                    found(pool, size, device), (void)0)
CUMEMTRACE_FORWARD_(void, cumemtrace_dump, (void), found(), (void)0)
CUMEMTRACE_FORWARD_(int, cumemtrace_get_totals, (struct cumemtrace_totals *totals),
                    return found(totals), return 0)
CUMEMTRACE_FORWARD_(void, cumemtrace_keep_begin, (void), found(), (void)0)
CUMEMTRACE_FORWARD_(void, cumemtrace_keep_end, (void), found(), (void)0)
CUMEMTRACE_FORWARD_(size_t, cumemtrace_recording_path, (char *buffer, size_t size),
                    return found(buffer, size), return 0)
/* clang-format on */

#define cumemtrace_mark cumemtrace_mark_if_traced
#define cumemtrace_pool_alloc cumemtrace_pool_alloc_if_traced
#define cumemtrace_pool_free cumemtrace_pool_free_if_traced
#define cumemtrace_pool_destroy cumemtrace_pool_destroy_if_traced
#define cumemtrace_pool_alloc_on cumemtrace_pool_alloc_on_if_traced
#define cumemtrace_pool_fail cumemtrace_pool_fail_if_traced
#define cumemtrace_dump cumemtrace_dump_if_traced
#define cumemtrace_get_totals cumemtrace_get_totals_if_traced
#define cumemtrace_keep_begin cumemtrace_keep_begin_if_traced
#define cumemtrace_keep_end cumemtrace_keep_end_if_traced
#define cumemtrace_recording_path cumemtrace_recording_path_if_traced
#endif

#ifdef __cplusplus
}
#endif

#endif
