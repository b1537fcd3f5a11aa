/* The variables that make a command and its children load the tracer. */
#ifndef CMT_ENVIRONMENT_H
#define CMT_ENVIRONMENT_H

#include "common/arena.h"
#include "common/options/options.h"

struct environment {
    struct arena *arena;
    struct option_list entries;
};

/* Ours, less every option. */
struct environment environment_inherit(struct arena *arena);
/* Null removes it. */
void environment_set(struct environment *environment, const char *name, const char *value);
/* Returns an empty text if the variable is not set. */
const char *environment_get(const struct environment *environment, const char *name);
/* Puts an item at the front of a list that is separated by colons. */
void environment_prepend(struct environment *environment, const char *name, const char *item);
/* Ended by null, for exec. */
char **environment_block(const struct environment *environment);

bool environment_add_tracer(struct environment *environment, struct error *error);
/* The options that a traced process and its dumps need. Outputs and the gate stay with us. */
void environment_add_options(struct environment *environment, const struct options *options);
/* The value of an option, as its variable would spell it. */
const char *option_as_text(struct arena *arena, const struct options *options, enum option_id id);
const char *injection_as_text(struct arena *arena, const struct injection_option *injection);
/* The value in a NAME=VALUE entry, or null if it has another name. */
const char *environment_value_in(const char *entry, const char *name);

#endif
