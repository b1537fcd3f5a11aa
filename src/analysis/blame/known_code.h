/* Looks a name up in known_code.txt, which says whose code it is and what that code does. */
#ifndef CMT_KNOWN_CODE_H
#define CMT_KNOWN_CODE_H

#include "analysis/map.h"
#include "common/util.h"

#include <stdint.h>

/* Each trait is a section of the file. Those up to TRAIT_INSTALLED say whose the code is. */
enum trait {
    TRAIT_CUDA,
    TRAIT_HELPER,
    TRAIT_SYSTEM,
    TRAIT_INTERPRETER,
    TRAIT_NVIDIA,
    TRAIT_FRAMEWORK,
    TRAIT_INSTALLED,
    TRAIT_USER, /* It has no section, since it is what fits none of the above. */
    TRAIT_START_UP,
    TRAIT_JAVA,
    TRAIT_CGO_SWITCH,
    TRAIT_CGO_CALL,
    TRAIT_RUNTIME_CALL,
    TRAIT_OVERLOAD,
    TRAIT_NVIDIA_CALL,
    TRAIT_CREATE,
    TRAIT_CACHES,
    TRAIT_KEEPS,
    TRAIT_DEFERS,
    TRAIT_WRAPPER,
    TRAIT_POOL,
    TRAIT_ADVICE,
    TRAIT_COUNT
};

enum known_field {
    FIELD_MODULE,
    FIELD_PATH,
    FIELD_FILE,
    FIELD_FUNCTION,
    FIELD_RUST,
    FIELD_WORD,
    FIELD_COUNT
};

struct known_section {
    enum trait trait;
    const char *name, *advice; /* Only [pool] and [advice] sections have these. */
};

struct traits {
    uint32_t bits;
    const struct known_section *advice; /* This is the first matching section that gives advice. */
};

struct known_pattern {
    const char *pattern;
    const struct known_section *section;
};

struct known_code {
    LIST(struct known_pattern) of_field[FIELD_COUNT];
    struct map matched[FIELD_COUNT]; /* These remember the traits of each text. */
};

/* `known` must be zeroed. The sections live in the arena. */
void known_code_read(struct known_code *known, struct arena *arena);
void known_code_free(struct known_code *known);

/* Adds the traits of the text, which may be null. */
void known_code_match(struct known_code *known, enum known_field field, const char *text,
                      struct traits *traits);

static inline bool has_trait(struct traits traits, enum trait trait)
{
    return traits.bits >> trait & 1;
}

static inline enum trait owner_of(struct traits traits)
{
    return (enum trait)__builtin_ctz(traits.bits | 1U << TRAIT_USER);
}

#endif
