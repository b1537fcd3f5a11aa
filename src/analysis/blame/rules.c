#include "analysis/blame/rules.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

extern const char built_in_rules[];
__asm__(".pushsection .rodata\n"
        "built_in_rules: .incbin \"" CMT_RULES_FILE "\"\n"
        ".byte 0\n"
        ".popsection");

static const char *const trait_names[TRAIT_COUNT] = {
    "cuda",      "helper", "system",       "interpreter", "nvidia",      "framework",
    "installed", "",       "runtime-call", "overload",    "nvidia-call", "create",
    "caches",    "keeps",  "wrapper",      "pool",        "advice",
};
static const char *const field_names[FIELD_COUNT] = {"module", "path", "file", "function", "word"};

static size_t index_of(const char *word, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i + 1 < count && strcmp(word, words[i]) != 0)
        i++;
    assert(strcmp(word, words[i]) == 0 && "rules.txt has an unknown word");
    return i;
}

static struct rule_section *read_heading(struct arena *arena, char *heading)
{
    struct rule_section *section = ARENA_NEW(arena, struct rule_section);
    heading[strcspn(heading, "]")] = '\0';
    section->trait = (enum trait)index_of(strsep(&heading, " "), trait_names, TRAIT_COUNT);
    section->name = heading;
    return section;
}

static void read_line(struct rules *rules, struct arena *arena, struct rule_section *section,
                      char *line)
{
    const char *word = strsep(&line, " ");
    if (strcmp(word, "advice") == 0) {
        section->advice = line + strspn(line, " ");
        return;
    }
    size_t field = index_of(word, field_names, FIELD_COUNT);
    for (const char *pattern; (pattern = strsep(&line, " "));)
        if (*pattern)
            *ARENA_PUSH(arena, rules->of_field[field]) = (struct rule){pattern, section};
}

void rules_read(struct rules *rules, struct arena *arena)
{
    struct rule_section *section = NULL;
    char *text = arena_strdup(arena, built_in_rules);
    for (char *line; (line = strsep(&text, "\n"));) {
        if (*line == '[')
            section = read_heading(arena, line + 1);
        else if (*line && *line != '#' && section)
            read_line(rules, arena, section, line);
    }
}

void rules_free(struct rules *rules)
{
    for (size_t field = 0; field < FIELD_COUNT; field++)
        map_free(&rules->matched[field]);
}

static void add_traits(struct traits *traits, uint32_t bits, const struct rule_section *section)
{
    traits->bits |= bits;
    if (!traits->advice && section && section->advice)
        traits->advice = section;
}

void rules_match(struct rules *rules, enum rule_field field, const char *text,
                 struct traits *traits)
{
    if (!text)
        return;
    bool is_new;
    struct traits *known =
        map_at(&rules->matched[field], text, strlen(text), sizeof *known, &is_new);
    if (is_new)
        EACH (rule, rules->of_field[field])
            if (fnmatch(rule->pattern, text, FNM_EXTMATCH) == 0)
                add_traits(known, 1U << rule->section->trait, rule->section);
    add_traits(traits, known->bits, known->advice);
}
