/* The variables that make a command and its children load the tracer, and the simulator. */
#ifndef CMT_ENVIRONMENT_H
#define CMT_ENVIRONMENT_H

#include "common/arena.h"
#include "common/options.h"

struct environment {
    struct arena *arena;
    struct option_list entries;
};

/* Ours, less every option. */
struct environment environment_inherit(struct arena *arena);
/* Null removes it. */
void environment_set(struct environment *environment, const char *name, const char *value);
/* Ended by null, for exec. */
char **environment_block(const struct environment *environment);

bool environment_add_tracer(struct environment *environment, struct error *error);
/* The options that a traced process and its dumps need. Outputs and the gate stay with us. */
void environment_add_options(struct environment *environment, const struct options *options);
/* `words` are the command's, which are searched for programs that would find the real CUDA. */
bool environment_add_simulator(struct environment *environment, const struct options *options,
                               char **words, struct error *error);
/* The value in a NAME=VALUE entry, or null if it has another name. */
const char *environment_value_in(const char *entry, const char *name);

#endif
