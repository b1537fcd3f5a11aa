/* The options' values, and how text becomes them. Used inside the traced process too. */
#ifndef CMT_OPTIONS_H
#define CMT_OPTIONS_H

#include "common/error.h"
#include "common/options/option_table.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OPTION_PREFIX "CUMEMTRACE_"
/* Not an option: `run` and `check` set it to a number that names the run. A traced process that
 * sees it puts it in its recording, and leaves the report at exit to them. */
#define OPTION_RUN_ID "CUMEMTRACE_RUN_ID"
#define OPTION_RUN_KEY "CUMEMTRACE_RUN_KEY"

enum {
    OPTION_MAX_DEPTH = 256
};

struct option_list {
    char **items;
    size_t count;
};

/* The value of --fail-alloc: N, N@STACK or each. */
struct injection_option {
    uint64_t nth;   /* counted from 1; with 0, nothing fails in this run */
    uint64_t stack; /* only allocations with this stack_key count; with 0, all do */
    bool each;
};

enum option_type {
    OPTION_FLAG,
    OPTION_COUNT,
    OPTION_DEPTH,
    OPTION_STATUS,
    OPTION_SIZE,
    OPTION_DURATION,
    OPTION_SIGNAL,
    OPTION_INJECTION,
    OPTION_TEXT,
    OPTION_PATHS,    /* in a variable, ':' or ',' stands between items */
    OPTION_PATTERNS, /* in a variable, a ',' outside brackets does */
};

typedef bool option_FLAG;
typedef uint64_t option_COUNT;
typedef uint64_t option_DEPTH;
typedef uint64_t option_STATUS;
typedef uint64_t option_SIZE;     /* bytes */
typedef uint64_t option_DURATION; /* nanoseconds */
typedef int option_SIGNAL;        /* 0 for none */
typedef char *option_TEXT;        /* null if empty */
typedef struct injection_option option_INJECTION;
typedef struct option_list option_PATHS;
typedef struct option_list option_PATTERNS;

enum option_group {
    GROUP_OUTPUT,
    GROUP_TRACER,
    GROUP_SIMULATOR,
    GROUP_BLAME,
    GROUP_VIEW,
    GROUP_ATTACH,
    GROUP_GATE
};

#define OPTION_ID(field, ...) OPT_##field,
enum option_id {
    OPTION_TABLE(OPTION_ID) OPTION_ROWS
};

enum option_source {
    FROM_DEFAULT,
    FROM_VARIABLE,
    FROM_FLAG
};

#define OPTION_FIELD(field, name, letter, type, ...) option_##type field;
struct options {
    OPTION_TABLE(OPTION_FIELD)
    enum option_source source[OPTION_ROWS]; /* options.source[OPT_exit_code]: was it given? */
};

struct option_row {
    const char *name;
    char letter;
    enum option_type type;
    const char *fallback; /* the default, as it would be typed */
    const char *value_name;
    enum option_group group;
    const char *meaning;
    size_t offset;
};

extern const struct option_row option_rows[OPTION_ROWS];

/* Sets the defaults. False if memory ran out. */
bool options_init(struct options *options);
void options_free(struct options *options);

/* Sets an option from text. Flags add to a list, but the first one replaces the variable's items.
 * A variable that holds a newline is split there alone, so that any item can be passed on. */
bool options_set(struct options *options, enum option_id id, const char *text,
                 enum option_source source, struct error *error);

/* Applies the CUMEMTRACE_* entries of a null-ended environment. Each unknown name or bad value goes
 * to `complain` and is otherwise ignored. Returns how many there were. */
size_t options_read_environment(struct options *options, char *const *environment,
                                void (*complain)(const char *message));

/* The row with this name (no dashes in front), or OPTION_ROWS. */
enum option_id option_find(const char *name);
/* The row whose name is the fewest edits away. */
enum option_id option_nearest(const char *name);

enum {
    OPTION_VARIABLE_SIZE = 48
};
void option_variable(enum option_id id, char name[OPTION_VARIABLE_SIZE]);

#endif
