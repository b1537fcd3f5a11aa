#include "analysis/holders/python_source.h"

#include "common/text.h"

#include <ctype.h>
#include <string.h>

bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

const char *past_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

const char *skip_word(const char *text)
{
    while (is_word_character(*text))
        text++;
    return text;
}

const char *name_in(struct arena *arena, const char *text)
{
    return arena_printf(arena, "%.*s", (int)(skip_word(text) - text), text);
}

bool starts_with_word(const char *text, const char *word)
{
    return starts_with(text, word) && !is_word_character(text[strlen(word)]);
}

const char *find_word(const char *text, const char *from, const char *word)
{
    for (const char *at = *word ? strstr(from, word) : NULL; at; at = strstr(at + 1, word))
        if ((at == text || !is_word_character(at[-1])) && starts_with_word(at, word) &&
            at[strlen(word)] != '\'')
            return at;
    return NULL;
}

const char *skip_brackets(const char *text)
{
    int depth = 0;
    do
        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
    while (*++text && depth > 0);
    return text;
}

const char *find_assignment(const char *text)
{
    for (const char *at = text; *at;) {
        if (*at == '=' && at > text && at[1] != '=' && !strchr("=!<>:", at[-1]))
            return at;
        if (starts_with_word(at, "lambda"))
            return NULL;
        at = strchr("([{", *at) ? skip_brackets(at) : at + 1;
    }
    return NULL;
}

const char *defined_name(const struct statement *statement, const char *keyword)
{
    const char *text = statement->text;
    if (starts_with_word(text, "async"))
        text = past_blanks(text + strlen("async"));
    return starts_with_word(text, keyword) ? past_blanks(text + strlen(keyword)) : NULL;
}

struct splitter {
    struct arena *arena;
    const char *in;
    char *out, *start; /* The statement that is being read lies between them. */
    uint32_t line, first_line, indent;
    int depth;
    statements found;
};

static void end_statement(struct splitter *splitter)
{
    while (splitter->out > splitter->start && splitter->out[-1] == ' ')
        splitter->out--;
    if (splitter->out == splitter->start)
        return;
    *splitter->out++ = '\0';
    *ARENA_PUSH(splitter->arena, splitter->found) = (struct statement){
        splitter->start, splitter->first_line, splitter->line, splitter->indent, NULL, NULL};
    splitter->start = splitter->out;
}

static void put(struct splitter *splitter, char character)
{
    if (splitter->out == splitter->start)
        splitter->first_line = splitter->line;
    if (character != ' ' || (splitter->out > splitter->start && splitter->out[-1] != ' '))
        *splitter->out++ = character;
}

static void read_string(struct splitter *splitter)
{
    const char *in = splitter->in;
    char quote[4] = {*in};
    if (in[1] == *in && in[2] == *in)
        quote[1] = quote[2] = *in;
    put(splitter, '\'');
    for (in += strlen(quote); *in && !starts_with(in, quote) && (quote[1] || *in != '\n'); in++) {
        in += *in == '\\' && in[1];
        splitter->line += *in == '\n';
        put(splitter, (char)(is_word_character(*in) ? *in : '_'));
    }
    put(splitter, '\'');
    splitter->in = starts_with(in, quote) ? in + strlen(quote) : in;
}

static bool is_compound(struct splitter *splitter)
{
    static const char *const keywords[] = {"if",  "elif",   "else",    "for",   "while", "with",
                                           "try", "except", "finally", "class", "def",   "async"};
    *splitter->out = '\0';
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (starts_with_word(splitter->start, keywords[i]))
            return true;
    return false;
}

static void read_next(struct splitter *splitter)
{
    char character = *splitter->in;
    if (character == '\'' || character == '"') {
        read_string(splitter);
        return;
    }
    splitter->in++;
    if (character == '#') {
        splitter->in += strcspn(splitter->in, "\n");
    } else if (character == '\\') {
        splitter->line += *splitter->in == '\n';
        splitter->in += *splitter->in == '\n';
        put(splitter, ' ');
    } else if (character == '\n' && splitter->depth <= 0) {
        end_statement(splitter);
        splitter->line++;
        splitter->indent = (uint32_t)strspn(splitter->in, " \t");
    } else if (character == ';' && splitter->depth <= 0) {
        end_statement(splitter);
    } else if (character == ':' && splitter->depth <= 0 && *splitter->in != '=' &&
               is_compound(splitter)) {
        end_statement(splitter);
        splitter->indent++;
    } else {
        splitter->line += character == '\n';
        splitter->depth += (strchr("([{", character) != NULL) - (strchr(")]}", character) != NULL);
        put(splitter, (char)(isspace((unsigned char)character) ? ' ' : character));
    }
}

static void link_scopes(statements *all)
{
    const struct statement *function = NULL, *class = NULL;
    EACH (statement, *all) {
        while (function && function->indent >= statement->indent)
            function = function->function;
        while (class && class->indent >= statement->indent)
            class = class->class;
        statement->function = function;
        statement->class = class;
        function = defined_name(statement, "def") ? statement : function;
        class = defined_name(statement, "class") ? statement : class;
    }
}

statements python_source_split(struct arena *arena, const char *source)
{
    /* A string that is never closed gains a quote and a terminator at most. */
    char *room = arena_alloc(arena, strlen(source) + 2, 2);
    struct splitter splitter = {
        .arena = arena, .in = source, .out = room, .start = room, .line = 1};
    while (*splitter.in)
        read_next(&splitter);
    end_statement(&splitter);
    link_scopes(&splitter.found);
    return splitter.found;
}

const struct statement *statement_from(const statements *all, uint32_t line)
{
    EACH (statement, *all)
        if (statement->last_line >= line)
            return statement;
    return NULL;
}
