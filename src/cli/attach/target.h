/* A running process as a debugger sees it: its memory, its mappings and its modules' symbols.
 * Nothing here stops or changes the process, but for target_write. */
#ifndef CMT_ATTACH_TARGET_H
#define CMT_ATTACH_TARGET_H

#include "common/arena.h"
#include "common/error.h"
#include "common/util.h"

#include <stdint.h>

#define HAS_ENDED "it has ended or started another program"

struct region {
    uint64_t start, end;
    bool is_code;
    const char *path; /* This is empty for anonymous memory. */
};

struct target {
    struct arena *arena;
    int pid;
    int memory; /* This descriptor reads nothing once the process has ended or called exec. */
    LIST(struct region) regions;
};

/* Fails with the cause and its remedy if the process may not be entered. It also waits for another
 * command that works on the same process. */
bool target_open(struct target *target, struct arena *arena, int pid, struct error *error);
void target_close(struct target *target);
/* Explains a refusal by ptrace. It always gives false. */
bool target_explain_denial(const struct target *target, struct error *error);

/* Whether the process has ended or called exec since it was opened. */
bool target_is_gone(const struct target *target);
bool target_read(const struct target *target, uint64_t address, void *bytes, size_t size);
bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size);

/* Reads the mappings anew. False if the process is gone. */
bool target_read_regions(struct target *target);
/* Null if nothing is mapped there. */
const struct region *target_region_at(const struct target *target, uint64_t address);

/* What follows "NAME:" in /proc/PID/status, up to the end of the file; or "". */
const char *target_status(const struct target *target, const char *name);

#endif
