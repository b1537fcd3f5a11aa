/* The report: all that analysis found, and all that a renderer may use. It stands alone, needing
 * neither recordings nor binaries, and survives a trip through JSON unchanged.
 *
 * Everything lives in the report's arena. Text may be null where it is not known, and is the
 * user's: a renderer must escape it. Bytes are those asked for. Times are nanoseconds since the
 * process's recording began.
 */
#ifndef CMT_REPORT_H
#define CMT_REPORT_H

#include "common/arena.h"
#include "common/util.h"
#include "common/vocabulary.h"
#include "report/growth.h"
#include "report/held_by.h"
#include "report/memory.h"
#include "report/trace.h"

enum {
    REPORT_SCHEMA = 1
};

enum history_event {
    HISTORY_ALLOC,
    HISTORY_FREE,
    HISTORY_TEARDOWN
};

struct history_entry {
    enum history_event event;
    const char *label; /* "allocated", "first freed", "device reset", "free refused" */
    struct trace trace;
    uint64_t time;
    uint32_t thread;
};

/* A finding's part in one process. */
struct share {
    size_t process; /* index in the report's processes */
    uint64_t count, bytes;
    uint64_t time; /* when a bad call or a failed allocation happened in it */
};

/* What one stack held at some moment. */
struct holder {
    struct trace trace;
    enum resource resource;
    int device;
    const char *pool;
    uint64_t count, bytes;
};

/* Of the latest failed allocation of an out-of-memory finding. */
struct oom {
    uint64_t requested, free_bytes, total_bytes;
    uint64_t pool_reserved, pool_in_use, largest_gap;
    bool fragmented, recovered, injected;
    LIST(struct holder) holders; /* largest first; no byte twice */
    enum oom_cause cause;
    const char *explanation; /* the cause and the arithmetic that shows it, in one sentence */
    uint64_t missing_bytes;  /* by which the request did not fit */
    uint64_t cause_bytes;    /* that the cause kept from it */
    uint64_t cap;            /* on what the pool may reserve, or 0 */
    uint64_t others_bytes;
    LIST(struct other_process) others; /* the largest */
    const struct balance *balance;
    const struct breakdown *memory;
};

struct listed_block {
    uint64_t address, size, age, context;
    uint64_t serial; /* its place among the process's allocations */
    int pid, device;
    uint32_t thread;
    const char *iteration; /* the mark that ended, or will end, the one it was born in: trial#7 */
    const char *held_by;   /* the path of its holder, if one was found */
};

/* Why a finding that would fail does not. */
enum excuse {
    EXCUSE_NONE,
    EXCUSE_SUPPRESSED,
    EXCUSE_BASELINE,
    EXCUSE_MAX_LEAK
};

struct finding {
    enum kind kind;
    enum resource resource;
    int device;
    const char *pool;
    uint64_t count, bytes;
    struct trace trace;                 /* of the allocation; for a bad free, of the free */
    LIST(struct history_entry) history; /* oldest first */
    enum cause cause;                   /* of the teardown, also for a leak that was lost in one */
    const char *hint;                   /* the likely cause or the fix, in one sentence */
    LIST(const char *) notes;           /* further sentences */
    const char *reason;                 /* why it is retained */
    bool kept;                          /* allocated in a keep scope */
    bool is_earlier;                    /* It was there before tracing began. */
    bool third_party;                   /* a library's own doing: does not fail by default */
    bool is_segment;                    /* its bytes hold a pool's blocks */
    const struct growth *growth;        /* on whatever grows */
    const struct oom *oom;              /* on out-of-memory */
    uint64_t limit;                     /* on peak: what --max-peak allowed */
    const struct trace *return_trip;    /* on ping-pong: the copy back */
    const struct trace *failed_allocation; /* on an error path: what --fail-alloc made fail */
    held_by_list held_by;                  /* the Python names that hold it, largest first */
    LIST(struct listed_block) blocks;      /* with --blocks */
    LIST(struct share) shares;             /* gives "pids" and "ranks" */
    /* Set by policy. */
    const char *fingerprint;
    bool failing;
    enum excuse excuse;
    bool has_baseline_note; /* The last of the notes says why the baseline does not accept it. */
};

/* Every stack that allocated, whether or not it is a finding: for flame graphs and profiles. Sums
 * count no byte twice, since a segment's figures leave out the pool blocks inside it. */
struct usage {
    size_t process;
    struct trace trace;
    enum resource resource;
    int device;
    const char *pool;
    bool is_segment;
    uint64_t live_count, live_bytes;
    uint64_t peak_count, peak_bytes; /* at the process's peak */
    uint64_t total_count, total_bytes;
};

struct pool_use {
    const char *name;
    int device;
    uint64_t reserved, in_use, cached, largest_gap, blocks;
    bool opaque;        /* seen only from outside: only `reserved` is known */
    const char *advice; /* then: the setting that shows single buffers */
};

/* What the driver charges, and the parts that add up to it. */
struct balance {
    bool whole_device; /* `charged` is of all processes on the device */
    uint64_t time;
    uint64_t charged;
    uint64_t blocks, rounding, pool_cache, context, streams, local_memory;
    uint64_t earlier;  /* What was there before tracing began, the context included. */
    int64_t remainder; /* kernel code and the device runtime */
    bool remainder_grows;
    int64_t remainder_rise; /* since the warm-up */
};

struct device_use {
    int device;
    const char *name;
    uint64_t live_bytes, peak_bytes, total_bytes, capacity;
    const struct balance *balance;
    const struct breakdown *peak;
};

struct copy_use {
    struct trace trace;
    enum direction direction;
    int from_device, to_device;
    uint64_t calls, bytes;
};

enum ending {
    ENDED_EXIT,
    ENDED_EXEC,
    ENDED_KILLED,
    ENDED_RUNNING,
    ENDED_UNKNOWN
};

struct process {
    int pid, parent_pid;
    int rank; /* or -1 */
    const char *command, *host, *recording;
    enum ending ended;
    bool stopped_by_parent; /* then being killed is a normal end */
    int exit_status;
    uint32_t dump_number; /* from 1 if this is a dump */
    bool used_cuda;
    bool joined_late; /* It was already running when tracing began. */
    uint64_t began;   /* nanoseconds since 1970 */
    uint64_t duration;
    uint64_t allocations, frees;
    uint64_t live_bytes, peak_bytes, peak_time; /* the process's own GPU memory */
    uint64_t skipped_kernels;
    LIST(struct device_use) devices;
    LIST(struct pool_use) pools;
    LIST(struct copy_use) copies;
    const struct walks *walks; /* or null */
    struct process_history history;
};

enum notice_kind {
    NOTICE_INFO,           /* worth knowing; the verdict stands */
    NOTICE_INCOMPLETE,     /* something could not be seen */
    NOTICE_NO_CUDA,        /* as incomplete, but for --allow-no-cuda */
    NOTICE_UNFINISHED,     /* a process was killed or still runs: likewise --allow-killed */
    NOTICE_FEW_ITERATIONS, /* fewer than --min-iterations */
};

struct notice {
    enum notice_kind kind;
    const char *message;
    bool blocking; /* set by policy: it makes the verdict incomplete */
    bool partial;  /* of NOTICE_INFO: the verdict stands, but a part of the run was not seen */
};

struct suppression_use {
    const char *file, *text;
    uint32_t line;
    uint64_t findings, count, bytes; /* no findings: it matched nothing */
    bool exceeded; /* it matched more than its limit allows, and so suppressed nothing */
};

/* A baseline's entry that this run no longer shows. */
struct fixed_finding {
    const char *fingerprint, *description;
};

/* One stack's difference between two points. */
struct change {
    struct trace trace;
    enum resource resource;
    int device;
    uint64_t count_before, bytes_before, count_after, bytes_after;
};

/* Of the process with the highest peak on each side. */
struct peak_comparison {
    uint64_t bytes_before, bytes_after;
    LIST(struct kind_change) kinds; /* largest change first */
    LIST(struct change) sites;      /* likewise */
};

struct comparison {
    const char *before, *after;         /* "dump 1", "trial#3", a file's name */
    LIST(struct change) changes;        /* largest rise first */
    const struct peak_comparison *peak; /* if that has changed */
};

enum verdict {
    VERDICT_CLEAN,
    VERDICT_FAILED,
    VERDICT_INCOMPLETE
};

struct report {
    struct arena arena;
    enum verdict verdict;
    bool simulated;
    int command_status; /* of what `run` or `check` started, as a shell gives it */
    LIST(struct process) processes;
    LIST(struct finding) findings; /* worst first, once policy has run */
    LIST(struct usage) usage;
    LIST(struct notice) notices;
    struct growth_summary growth;
    const char *selection;               /* "allocated from trial#3 to trial#5", "older than 1 h" */
    const struct comparison *comparison; /* leads the report, if there is one */
    LIST(struct suppression_use) suppressions;
    LIST(struct fixed_finding) fixed;
};

#endif
