/* A process in miniature: a real ledger in memory, whose stacks are lines of a script that does not
 * exist, and the real analysis of it. */
#ifndef RIG_H
#define RIG_H

#include "common/options/options.h"
#include "ledger/ledger.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "report/report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

struct rig {
    struct writer writer;
    struct ledger *ledger;
    struct options options;
    struct report report;
    struct error error;
    uint64_t time, addresses;
    uint32_t walk;
    uint32_t native;      /* the stack that rig_native set */
    uint32_t caller;      /* the line that the allocating lines are called from, if any */
    uint32_t pool;        /* allocate from it, if there is one */
    const char *call;     /* of the driver */
    const char *file;     /* of those lines; null in a program with no Python */
    const char *function; /* that they are in */
    const char *library;  /* a function of PyTorch's that they call, if any */
    const char *library_file;
    const char *framework;  /* a function of PyTorch's that calls them, if any */
    enum resource resource; /* outside a pool */
    uint32_t library_line;
    int device;
    uint16_t flags; /* of the accounts */
    bool in_backward;
    bool has_ended;
};

struct rig *rig_open(void);
/* The same for a script that exists, in the working folder. */
struct rig *rig_open_with_source(const char *source);
/* Writes a file in the working folder, and gives its whole path in `path`. */
const char *rig_write(const char *name, const char *text, char *path);
/* For the open rig, from now on. */
extern bool rig_python_is_exiting;
void rig_close(struct rig *rig);
void rig_option(struct rig *rig, enum option_id id, const char *text);

/* Sets the native stack of the next calls, innermost frame first. "libx.so:2 app:10" is two modules
 * that do not exist, each with an offset. "libx.so@" is this test's own binary under that name, at
 * the address that the next argument gives, so it has a function and a line. */
void rig_native(struct rig *rig, const char *stack, ...);
/* The address of the line that calls it. */
uintptr_t rig_here(void);

/* Each allocation and mark takes a millisecond. */
uint64_t rig_alloc(struct rig *rig, uint32_t line, uint64_t size);
void rig_free(struct rig *rig, uint64_t address);
/* A block of the pool, for which the pool first takes a segment. */
uint64_t rig_alloc_with_segment(struct rig *rig, uint32_t line, uint64_t size);
void rig_fail(struct rig *rig, uint32_t line, const struct failed_alloc *failure);
void rig_run_out(struct rig *rig, uint32_t line);
void rig_temporary(struct rig *rig, uint32_t line, uint64_t size);
void rig_mark(struct rig *rig, const char *label);

/* Says that a walk found so many blocks of the stack that allocated last under this path. */
void rig_hold(struct rig *rig, const char *text, struct rec_path path, uint64_t count);
/* Says that they are parameters of a layer. Its names go from the model inwards, and end in null.
 */
void rig_label(struct rig *rig, const char *const *layers);

/* Reads the recording as it is now. */
void rig_read(struct rig *rig, struct recording *recording);
/* Each replaces rig->report. False, with rig->error, if the options ask what cannot be. */
bool rig_analyse(struct rig *rig, const struct recording *recording);
bool rig_report(struct rig *rig);

/* The first finding at a line, or null. A native frame with no source is at line 0. */
const struct finding *rig_finding(const struct rig *rig, uint32_t line);
/* The worst outcome at a line, after a new report. */
enum growth_outcome rig_outcome(struct rig *rig, uint32_t line);
/* The sum of the conclusive growth at a line. */
struct series_rate rig_rate(const struct rig *rig, uint32_t line);

#endif
