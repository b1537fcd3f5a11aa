#include "common/files/process_status.h"

#include "common/files/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* They are numbered as in proc(5). */
enum field {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_THREADS = 20,
    FIELD_START_TIME = 22,
    FIELD_STACK_ADDRESS = 28,
};

static uint64_t number_in(const char *after_name, enum field field)
{
    const char *space = after_name;
    for (unsigned number = FIELD_STATE; space && number < field; number++)
        space = strchr(space + 1, ' ');
    return space ? strtoull(space, NULL, 10) : 0;
}

bool process_status_read(int pid, struct process_status *status)
{
    char path[32] = "/proc/self/stat", line[768];
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/stat", pid);
    read_small_file(path, line, sizeof line);
    *status = (struct process_status){0};
    /* The line is "PID (NAME) STATE PARENT ...", and the name may hold any character. */
    const char *start = strchr(line, '('), *end = strrchr(line, ')');
    if (!start || !end || strlen(end) < strlen(") S 1"))
        return false;
    /* A process whose main thread has ended shows as a zombie while its others run on. */
    if (end[2] == 'Z' && number_in(end + 1, FIELD_THREADS) <= 1)
        return false;
    status->parent = (int)number_in(end + 1, FIELD_PARENT);
    status->start_time = number_in(end + 1, FIELD_START_TIME);
    status->stack_address = number_in(end + 1, FIELD_STACK_ADDRESS);
    snprintf(status->name, sizeof status->name, "%.*s", (int)(end - start - 1), start + 1);
    return true;
}
