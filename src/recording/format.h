/* The layout of a recording: the ledger of one process image, as a file.
 *
 * A header is followed by chunks, which are appended and never move. A chunk holds the next
 * records of one table. Records refer to each other by index, and index 0 of every table is an
 * empty record that means "none". Text is referred to by its offset in the text table.
 *
 * Each record starts with a sequence counter that is odd while the record is being written, so a
 * reader of a live file gets whole records with no lock.
 *
 * The format grows without a new version: add a field at the end of a record, with 0 to mean "not
 * known", or a table at the end of the list. A chunk states its table and its record size, so the
 * reader extends short records with zeros, and skips the fields and tables that it does not know.
 * A structure that lies in the middle of a record, or in an array inside one, cannot grow.
 *
 * Times are nanoseconds since the recording began. Numbers are little-endian.
 */
#ifndef CMT_FORMAT_H
#define CMT_FORMAT_H

#include "common/vocabulary.h"
#include "recording/history_format.h"
#include "recording/holder_format.h"
#include "recording/moment_format.h"

#include <stdint.h>

#define REC_MAGIC "CUMEMTRC"
#define REC_EXTENSION ".cmt"
enum {
    REC_VERSION = 1,
    REC_HEADER_SIZE = 1024,
    REC_MAX_TABLES = 48,
    REC_MAX_TEXT = 4096,
    REC_MAX_DEPTH = 256,
    REC_EARLIER_SPANS = 32,
    REC_MAX_DEVICES = 256
};

/* clang-format off */
/* X(id, field in struct recording, record type). TEXT and FRAMES have no sequence counters. */
#define REC_TABLES(X) \
    X(TEXT, text, char) \
    X(FRAMES, frames, uint64_t) \
    X(TOTALS, totals, struct rec_totals) \
    X(MODULES, modules, struct rec_module) \
    X(PYTHON_LINES, python_lines, struct rec_python_line) \
    X(STACKS, stacks, struct rec_stack) \
    X(ACCOUNTS, accounts, struct rec_account) \
    X(BLOCKS, blocks, struct rec_block) \
    X(DEVICES, devices, struct rec_device) \
    X(POOLS, pools, struct rec_pool) \
    X(BAD_FREES, bad_frees, struct rec_bad_free) \
    X(FAULTS, faults, struct rec_fault) \
    X(FAILURES, failures, struct rec_failure) \
    X(HOLDERS, holders, struct rec_holder) \
    X(NOTES, notes, struct rec_note) \
    X(COPIES, copies, struct rec_copy) \
    X(PING_PONGS, ping_pongs, struct rec_ping_pong) \
    X(BALANCES, balances, struct rec_balance) \
    REC_HISTORY_TABLES(X) \
    REC_HOLDER_TABLES(X) \
    X(INJECTIONS, injections, struct rec_injection) \
    X(REFERENCES, references, struct rec_reference) \
    REC_MOMENT_TABLES(X)
/* clang-format on */

#define REC_TABLE_ID(id, ...) TABLE_##id,
enum rec_table {
    REC_TABLES(REC_TABLE_ID) TABLE_COUNT
};

enum rec_ending {
    END_NONE,       /* still runs, or was killed */
    END_EXIT,       /* exit, or return from main */
    END_QUICK_EXIT, /* _exit: no destructor ran */
    END_EXEC,
};

enum rec_flag {
    REC_USED_CUDA = 1 << 0, /* not only marks */
    REC_SIMULATED = 1 << 1,
    REC_LOCKED =
        1 << 2, /* the process holds an exclusive flock on the file for as long as it lives */
    REC_ABANDONED = 1 << 3,      /* the file could not grow, and the process went on in memory */
    REC_DUMP = 1 << 4,           /* a copy, taken while the process ran */
    REC_PYTHON = 1 << 5,         /* the process is a Python interpreter */
    REC_EXIT_UNWATCHED = 1 << 6, /* it may have a static runtime, and CUPTI was unsafe to start */
    REC_GO = 1 << 7,             /* The program is Go's. */
    REC_JOINED = 1 << 8,         /* Tracing began while the process was already running. */
    REC_HAD_CONTEXT = 1 << 9,    /* It had a context by then, whose cost is all earlier memory. */
    REC_DETACHED = 1 << 10,      /* Tracing was stopped, and the process went on. */
    REC_PERIODIC = 1 << 12,      /* a dump that only the timer of --report-every asked for */
};

struct rec_header {
    char magic[8];
    uint32_t version;
    uint32_t flags;      /* enum rec_flag */
    uint64_t size;       /* of the header and the whole chunks after it */
    uint64_t run_id;     /* of the `run` or `check` that started the process, or 0 */
    uint64_t began;      /* nanoseconds since 1970 */
    uint64_t began_tick; /* the same moment on CLOCK_MONOTONIC */
    uint64_t ended_at;   /* the time of the ending or the dump, or 0 */
    uint64_t start_time; /* field 22 of /proc/PID/stat, which tells a reused pid */
    uint64_t pid_space;  /* the inode of the pid namespace */
    uint32_t ending;     /* enum rec_ending */
    int32_t exit_status;
    int32_t pid, parent_pid;
    int32_t rank;         /* or -1 */
    uint32_t dump_number; /* from 1, in a dump */
    uint32_t command;     /* text: the arguments, with spaces between */
    uint32_t program;     /* text: the executable's path */
    uint32_t host;        /* text */
    uint32_t own_signal;  /* the signal whose handler is the tracer's and not the program's */
    char boot_id[40];     /* the kernel's, which tells one machine from another */
    uint32_t counts[REC_MAX_TABLES]; /* records in each table, the empty first one included */
    uint64_t stop_tick;              /* when its parent told it to end, like began_tick; or 0 */
    uint32_t walk_answers, reserved; /* see walk_request.h */
    uint32_t earlier_frees[REC_EARLIER_SPANS];
};

/* A process that was joined late counts its frees of earlier blocks by when they happened. Each
 * span is as long as all before it together, and the first is about a millisecond. */
static inline uint32_t rec_earlier_frees_span(uint64_t time)
{
    uint32_t span = (uint32_t)(63 - __builtin_clzll(time >> 19 | 1));
    return span < REC_EARLIER_SPANS ? span : REC_EARLIER_SPANS - 1;
}

static inline void rec_earlier_frees_count(struct rec_header *header, uint64_t time)
{
    __atomic_fetch_add(&header->earlier_frees[rec_earlier_frees_span(time)], 1, __ATOMIC_RELAXED);
}

/* This counts the frees in the latest half to three quarters of the time up to `now`. */
static inline uint64_t rec_earlier_frees_of_late(const struct rec_header *header, uint64_t now)
{
    uint64_t count = 0;
    for (uint32_t span = rec_earlier_frees_span(now / 2); span < REC_EARLIER_SPANS; span++)
        count += header->earlier_frees[span];
    return count;
}

struct rec_chunk {
    uint32_t table;
    uint32_t record_size;
    uint32_t capacity; /* records, which follow at once */
    uint32_t reserved;
};

struct rec_amount {
    uint64_t count, bytes;
};

/* Record 1 of its table. The peak is the moment with the most GPU bytes and, among such moments,
 * the most bytes in pool blocks. */
struct rec_totals {
    uint32_t sequence, reserved;
    uint64_t allocations; /* of blocks and handles; the serial number of the latest */
    uint64_t frees;
    uint64_t marks;
    struct rec_amount live[CLASS_HANDLE + 1]; /* by enum resource_class */
    uint64_t peak_bytes, peak_pool_bytes, peak_time;
    uint64_t peak_epoch;           /* rises at each new peak */
    uint64_t last_time;            /* of the latest allocation */
    struct rec_amount host_pooled; /* what is live of CLASS_HOST_POOLED */
    uint64_t waits; /* for the device, a stream or an event; counted outside the sequence */
};

struct rec_module {
    uint32_t sequence;
    uint32_t path;                 /* text; absolute */
    uint64_t file_size, file_time; /* st_mtime in nanoseconds; for modules with no build ID */
    uint32_t build_id_size;
    uint8_t build_id[36];
};

struct rec_python_line {
    uint32_t sequence;
    uint32_t file, function; /* text */
    uint32_t line;
};

/* A native frame is a module's index (0: none, and the address is absolute) and a return address
 * less the module's load bias, that is, as in its ELF file. A Python frame is a line's index. */
#define REC_FRAME(module, address) ((uint64_t)(module) << 48 | REC_FRAME_ADDRESS(address))
#define REC_FRAME_MODULE(frame) ((uint32_t)((frame) >> 48))
#define REC_FRAME_ADDRESS(frame) ((uint64_t)(frame) & ((UINT64_C(1) << 48) - 1))

enum rec_stack_flag {
    STACK_PYTHON = 1 << 0,
    STACK_TRUNCATED = 1 << 1, /* deeper than --depth */
    STACK_BORROWED = 1 << 2,  /* from the thread that this one works for, as in backward() */
};

/* Innermost frame first, without the tracer's own. */
struct rec_stack {
    uint32_t sequence;
    uint32_t first; /* in frames */
    uint32_t depth;
    uint32_t flags; /* enum rec_stack_flag */
};

/* Where a call was made: two stacks, of which either may be none. */
struct rec_where {
    uint32_t native, python;
};

enum rec_account_flag {
    ACCOUNT_KEPT = 1 << 0,  /* in a keep scope */
    ACCOUNT_ASYNC = 1 << 1, /* from one of the driver's stream-ordered pools */
    ACCOUNT_GRAPH =
        1 << 2, /* allocated by a graph's launch; the stack is the node's or capture's */
    ACCOUNT_LINKED = 1 << 3, /* the program called the driver by a linked name, with no runtime */
    ACCOUNT_SCOPE_OPEN = 1 << 4, /* a keep scope in which it allocated has not ended */
    ACCOUNT_NESTED = 1 << 5,     /* its pool's blocks lie inside another pool's blocks */
    ACCOUNT_EARLIER = 1 << 12, /* Its blocks were there before tracing began, and have no stack. */
};

/* All that one stack allocated with one call, of one resource, on one device, in one pool. */
struct rec_account {
    uint32_t sequence;
    uint32_t call; /* text: the hooked function, such as cuMemAlloc_v2 */
    struct rec_where where;
    uint16_t resource;
    uint16_t flags; /* enum rec_account_flag */
    int32_t device;
    uint32_t pool;       /* of pool blocks */
    uint32_t segment_of; /* the pool that was seen to hand out parts of these blocks */
    struct rec_amount live;
    struct rec_amount allocated; /* ever */
    struct rec_amount lost;      /* in a teardown, with no attempt to free them since */
    struct rec_amount at_peak;   /* see rec_share_of_peak */
    uint64_t peak_epoch;
    uint64_t first_serial, last_serial; /* of its allocations */
    uint64_t first_time, last_time;
    /* The latest teardown that lost any. */
    struct rec_where lost_where;
    uint64_t lost_time;
    uint32_t lost_call; /* text */
    uint32_t lost_cause;
    /* The latest free that was refused for a reason other than the block, as in a callback. */
    struct rec_where refused_where;
    uint32_t refused_call; /* text */
    int32_t refused_status;
    struct rec_account_history history; /* It grows, so it stays last. */
};

/* An account saves its share just before its first change after a new peak. */
static inline struct rec_amount rec_share_of_peak(const struct rec_account *account,
                                                  const struct rec_totals *totals)
{
    return account->peak_epoch == totals->peak_epoch ? account->at_peak : account->live;
}

enum rec_block_flag {
    BLOCK_EXCUSED = 1 << 0,   /* a bad free tried to free it and is the finding; this is no leak */
    BLOCK_REFUSED = 1 << 1,   /* its free was refused: see the account */
    BLOCK_IN_GLOBAL = 1 << 8, /* at the exit after an injection, static data held its address */
};

/* A live block or handle, or a vacant slot if its account is none. */
struct rec_block {
    uint32_t sequence;
    uint32_t account;
    uint64_t address; /* or the handle's value */
    uint64_t size;
    uint64_t serial;
    uint64_t time;
    uint64_t mark; /* how many marks came before it */
    uint64_t context;
    uint32_t thread;
    uint32_t flags; /* enum rec_block_flag */
};

struct rec_device {
    uint32_t sequence;
    int32_t device;
    uint32_t name;                   /* text */
    uint32_t async_reserve_kib;      /* what the stream-ordered pools held when last asked */
    uint64_t live_bytes, peak_bytes; /* CLASS_GPU */
    uint64_t total_bytes;
    uint64_t capacity; /* free memory plus live_bytes when last asked: what the blocks can reach */
    uint64_t limit;    /* that the program has set for its framework's pool, or 0 */
};

struct rec_pool_state {
    uint64_t reserved, in_use, largest_gap;
};

/* A named pool on one device. */
struct rec_pool {
    uint32_t sequence;
    uint32_t name; /* text */
    int32_t device;
    uint16_t is_framework; /* found by a hook, not declared by the program */
    uint16_t is_destroyed; /* and it has handed out nothing since */
    struct rec_amount live;
    uint64_t limit; /* An arena grows no further than this. 0 if that is not known. */
};

enum rec_event_kind {
    EVENT_ALLOC,
    EVENT_FREE,
    EVENT_TEARDOWN
};

struct rec_event {
    uint32_t kind; /* enum rec_event_kind */
    uint32_t call; /* text; none for the runtime's unloading, which has no stack either */
    struct rec_where where;
    uint64_t time;
    uint32_t thread;
    uint32_t account; /* of the block that it is about */
    uint64_t size;    /* likewise */
};

enum rec_bad_free_flag {
    BAD_FREE_EXPIRED = 1 << 0,     /* old histories were dropped: the address may have had one */
    BAD_FREE_INTERIOR = 1 << 1,    /* the history is that of a block around the address */
    BAD_FREE_QUARANTINED = 1 << 2, /* the address was in quarantine, so this is the stale free */
};

enum {
    REC_MAX_HISTORY = 5
};

/* The first bad free of a kind with one stack, and how many more there were. The history is
 * oldest first and ends with this free: [earlier owner's alloc, its end,] [alloc, [its end,]] free.
 * An earlier owner is given whenever the address had one. */
struct rec_bad_free {
    uint32_t sequence;
    uint32_t kind;     /* enum kind */
    uint32_t cause;    /* enum cause */
    uint32_t flags;    /* enum rec_bad_free_flag */
    int32_t status;    /* CUDA's answer */
    uint32_t account;  /* of the block, if one is known */
    uint32_t resource; /* the block's, else what the function frees */
    uint32_t pool;
    uint64_t address;
    uint64_t block_address;
    struct rec_amount amount;
    uint32_t history_length, reserved;
    struct rec_event history[REC_MAX_HISTORY];
};

/* The first call on a device that failed with a kernel's sticky error. */
struct rec_fault {
    uint32_t sequence;
    int32_t device;
    int32_t status;
    uint32_t reserved;
    struct rec_event event;
    struct rec_amount failed_frees; /* they count as freed */
};

/* Allocations with one stack that failed for lack of memory; the details are the latest's. */
struct rec_failure {
    uint32_t sequence;
    uint32_t resource;
    int32_t device;
    uint32_t pool;
    struct rec_event event; /* size: the request */
    uint64_t count;
    uint64_t serial; /* allocations before it; if the totals' is greater, the program went on */
    uint64_t free_bytes, total_bytes;
    struct rec_pool_state pool_state; /* Only recordings that have no moments have this, */
    uint32_t injected;                /* by --fail-alloc */
    uint32_t is_first, is_latest;     /* and these, which say that its holders are on record. */
    uint32_t reserved;
};

/* The failure that --fail-alloc N@STACK caused, and how the process ended after it. */
struct rec_injection {
    uint32_t sequence;
    uint32_t resource;
    struct rec_event event;
    uint64_t serial;            /* allocations before it */
    uint64_t previous_serial;   /* of the one before it with the same stack, or 0 */
    struct rec_where end_where; /* of the call of exit, or where the signal struck */
    uint32_t end_thread;
    uint32_t end_signal;
    uint32_t searched_depth; /* how many frames the references come from; 0 if some are missing */
    uint32_t reserved;
};

enum {
    NO_REGISTER = -1,
    LEAST_SEARCHED_ADDRESS = 1 << 16 /* A smaller handle cannot be told from other numbers. */
};

/* A word of a frame: a register by DWARF's number, or else a place on the stack. */
struct rec_slot {
    int32_t in_register;
    int32_t from_cfa, from_stack_pointer, from_frame_pointer;
};

/* At an injection, a word held a block's address, or led to it through a few heap objects. A level
 * is 0 for static data, 1 for the outermost frame of the failed call's stack, and so on. */
struct rec_reference {
    uint32_t sequence;
    uint32_t account;
    uint64_t address;
    uint32_t level;       /* of that word */
    uint32_t owner_level; /* the outermost one that reaches the place where the address is */
    struct rec_slot slot;
};

/* What an account held at the process's first and latest failure. Indexed like the accounts. Only
 * recordings that have no moments have these. */
struct rec_holder {
    uint32_t sequence, reserved;
    struct rec_amount at_first, at_latest;
};

enum rec_note_kind {
    NOTE_LOST,           /* the tracer ran out of memory or room; text: what for */
    NOTE_BAD_OPTION,     /* text: the message */
    NOTE_UNSUPPORTED,    /* text: a call that the simulator does not support */
    NOTE_KERNEL_SKIPPED, /* by the simulator */
    NOTE_UNTRACED,       /* text: a module whose CUDA calls bypass the tracer */
    NOTE_UNSEEN_FREE,    /* CUDA freed what the tracer never saw allocated; text: the call */
    NOTE_NO_LATE_NET,    /* a static runtime's frees after its unloading go unseen; text: why */
    NOTE_NO_SIGNAL,      /* the program handles the signal itself */
    NOTE_UNKNOWN_PYTHON, /* no Python stacks; text: why */
    NOTE_REMARK,         /* text: any other sentence for the user */
    NOTE_UNSEEN,         /* text: a sentence about memory that the tracer cannot see */
    NOTE_POOL_BOUND,     /* text: a framework's pool whose adapter is bound or not needed */
    NOTE_KINDS,
};

/* One with a count of 0 was only made in advance, and says nothing. */
struct rec_note {
    uint32_t sequence;
    uint32_t kind; /* enum rec_note_kind */
    uint32_t text;
    uint32_t reserved;
    uint64_t count;
};

/* The copies of one stack in one direction. */
struct rec_copy {
    uint32_t sequence;
    uint32_t call; /* text */
    struct rec_where where;
    uint32_t direction;
    int32_t from_device, to_device; /* NO_DEVICE for the host */
    uint32_t reserved;
    struct rec_amount amount;
};

/* How often a copy was followed by one of the same size in the opposite direction. */
struct rec_ping_pong {
    uint32_t sequence;
    uint32_t there, back; /* copies */
    uint32_t reserved;
    struct rec_amount trips; /* bytes: one way */
};

/* What the driver charged for a device at some moment, and the parts that the tracer can name.
 * A device's samples are thinned as the run lengthens; a vacant one has no `charged`. */
struct rec_balance {
    uint32_t sequence;
    int32_t device;
    uint32_t whole_device; /* `charged` is the device's use by all processes, as NVML was absent */
    uint32_t reserved;
    uint64_t time, serial, mark;
    uint64_t charged;
    uint64_t blocks, rounding, driver_pools, context, streams, local_memory;
};

#define REC_RECORD_SIZE(id, field, type) sizeof(type),
static inline uint32_t rec_record_size(enum rec_table table)
{
    static const uint32_t sizes[] = {REC_TABLES(REC_RECORD_SIZE)};
    return sizes[table];
}

#endif
