#include "analysis/blame/known_code.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

extern const char known_code_text[];
__asm__(".pushsection .rodata\n"
        "known_code_text: .incbin \"" CMT_KNOWN_CODE_FILE "\"\n"
        ".byte 0\n"
        ".popsection");

static const char *const trait_names[TRAIT_COUNT] = {
    "cuda",         "helper",   "system",      "interpreter", "nvidia",     "framework",
    "installed",    "",         "start-up",    "java",        "cgo-switch", "cgo-call",
    "runtime-call", "overload", "nvidia-call", "create",      "caches",     "keeps",
    "defers",       "wrapper",  "pool",        "advice",
};
static const char *const field_names[FIELD_COUNT] = {"module",   "path", "file",
                                                     "function", "rust", "word"};

static size_t index_of(const char *word, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i + 1 < count && strcmp(word, words[i]) != 0)
        i++;
    assert(strcmp(word, words[i]) == 0 && "known_code.txt has an unknown word");
    return i;
}

static struct known_section *read_heading(struct arena *arena, char *heading)
{
    struct known_section *section = ARENA_NEW(arena, struct known_section);
    heading[strcspn(heading, "]")] = '\0';
    section->trait = (enum trait)index_of(strsep(&heading, " "), trait_names, TRAIT_COUNT);
    section->name = heading;
    return section;
}

static void read_line(struct known_code *known, struct arena *arena, struct known_section *section,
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
            *ARENA_PUSH(arena, known->of_field[field]) = (struct known_pattern){pattern, section};
}

void known_code_read(struct known_code *known, struct arena *arena)
{
    struct known_section *section = NULL;
    char *text = arena_strdup(arena, known_code_text);
    for (char *line; (line = strsep(&text, "\n"));) {
        if (*line == '[')
            section = read_heading(arena, line + 1);
        else if (*line && *line != '#' && section)
            read_line(known, arena, section, line);
    }
}

void known_code_free(struct known_code *known)
{
    for (size_t field = 0; field < FIELD_COUNT; field++)
        map_free(&known->matched[field]);
}

static void add_traits(struct traits *traits, uint32_t bits, const struct known_section *section)
{
    traits->bits |= bits;
    if (!traits->advice && section && section->advice)
        traits->advice = section;
}

void known_code_match(struct known_code *known, enum known_field field, const char *text,
                      struct traits *traits)
{
    if (!text)
        return;
    bool is_new;
    struct traits *matched =
        map_at(&known->matched[field], text, strlen(text), sizeof *matched, &is_new);
    if (is_new)
        EACH (each, known->of_field[field])
            if (fnmatch(each->pattern, text, FNM_EXTMATCH) == 0)
                add_traits(matched, 1U << each->section->trait, each->section);
    add_traits(traits, matched->bits, matched->advice);
}
