/* The built-in rules of rules.txt: whose code a name is, and what it does. */
#ifndef CMT_RULES_H
#define CMT_RULES_H

#include "analysis/map.h"
#include "common/util.h"

#include <stdint.h>

/* A section of the file. Those up to TRAIT_INSTALLED say whose the code is. */
enum trait {
    TRAIT_CUDA,
    TRAIT_HELPER,
    TRAIT_SYSTEM,
    TRAIT_INTERPRETER,
    TRAIT_NVIDIA,
    TRAIT_FRAMEWORK,
    TRAIT_INSTALLED,
    TRAIT_USER, /* has no section: it is what fits none of the above */
    TRAIT_RUNTIME_CALL,
    TRAIT_OVERLOAD,
    TRAIT_NVIDIA_CALL,
    TRAIT_CREATE,
    TRAIT_CACHES,
    TRAIT_KEEPS,
    TRAIT_WRAPPER,
    TRAIT_POOL,
    TRAIT_ADVICE,
    TRAIT_COUNT
};

enum rule_field {
    FIELD_MODULE,
    FIELD_PATH,
    FIELD_FILE,
    FIELD_FUNCTION,
    FIELD_WORD,
    FIELD_COUNT
};

struct rule_section {
    enum trait trait;
    const char *name, *advice; /* of a pool or of advice */
};

struct traits {
    uint32_t bits;
    const struct rule_section *advice; /* the first section that has any */
};

struct rule {
    const char *pattern;
    const struct rule_section *section;
};

struct rules {
    LIST(struct rule) of_field[FIELD_COUNT];
    struct map matched[FIELD_COUNT]; /* text → struct traits */
};

/* Into zeroed rules. The sections live in the arena. */
void rules_read(struct rules *rules, struct arena *arena);
void rules_free(struct rules *rules);

/* Adds the traits of the text, which may be null. */
void rules_match(struct rules *rules, enum rule_field field, const char *text,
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
