/* Running processes, as /proc shows them. */
#ifndef CMT_PROCESSES_H
#define CMT_PROCESSES_H

#include "common/arena.h"
#include "common/options/options.h"

struct running {
    int pid, parent;
    const char *name;
    uint64_t image; /* changes when the process calls exec */
};

struct running_list {
    struct running *items;
    size_t count;
};

/* False if it is gone or a zombie. */
bool process_read(struct arena *arena, int pid, struct running *process);
/* Not always getpid: /proc may be that of an outer pid namespace. 0 if there is no /proc. */
int own_pid_in_proc(void);

/* A process and its descendants, that one first; or with 0, all processes. No zombies. */
struct running_list processes_below(struct arena *arena, int pid);
struct running_list own_descendants(struct arena *arena);

struct mappings {
    bool readable;
    bool is_whole; /* the process did not end or exec while they were read */
    bool has_tracer, has_driver;
    struct option_list recordings; /* paths by which this process can open them */
    struct option_list lost;       /* recordings that were deleted, or cannot be reached */
    const char *root;              /* /proc/PID/root, if its files differ from ours; else null */
};

struct mappings process_mappings(struct arena *arena, int pid);

#endif
