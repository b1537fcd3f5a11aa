/* Finds a variable that a job has dropped from the environment, as `env -i` does. It is all in this
 * header because the simulator links none of the other code. */
#ifndef CMT_ANCESTOR_ENVIRONMENT_H
#define CMT_ANCESTOR_ENVIRONMENT_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The file's first entry that starts with the prefix gives its rest. */
static inline bool entry_of_process(const char *pid, const char *file_name, int separator,
                                    const char *prefix, char *rest, size_t size)
{
    char path[64], *entry = NULL;
    (void)snprintf(path, sizeof path, "/proc/%s/%s", pid, file_name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    for (size_t room = 0; !found && getdelim(&entry, &room, separator, file) > 0;)
        if ((found = strncmp(entry, prefix, strlen(prefix)) == 0))
            (void)snprintf(rest, size, "%.*s", (int)strcspn(entry + strlen(prefix), "\n"),
                           entry + strlen(prefix));
    free(entry);
    (void)fclose(file);
    return found;
}

/* Gives the value that the nearest ancestor was started with. False if none had the variable. */
static inline bool variable_of_ancestors(const char *name, char *value, size_t size)
{
    enum {
        MOST_GENERATIONS = 64
    };
    char pid[16] = "self", prefix[64];
    (void)snprintf(prefix, sizeof prefix, "%s=", name);
    for (int i = 0; i < MOST_GENERATIONS; i++) {
        if (entry_of_process(pid, "environ", '\0', prefix, value, size))
            return true;
        if (!entry_of_process(pid, "status", '\n', "PPid:\t", pid, sizeof pid))
            break;
    }
    return false;
}

#endif
