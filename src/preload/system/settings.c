#include "preload/system/settings.h"

#include "common/text.h"
#include "common/units.h"
#include "common/util.h"
#include "preload/system/loader.h"
#include "preload/system/say.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct settings state;

static void append_copy(struct option_list *list, const char *text)
{
    char **items = reallocarray((void *)list->items, list->count + 2, sizeof *items);
    char *copy = items ? strdup(text) : NULL;
    state.is_partial |= !copy;
    if (!items)
        return;
    list->items = items;
    if (copy)
        items[list->count++] = copy;
    items[list->count] = NULL;
}

static void capture(void)
{
    say_prepare();
    for (char **entry = environ; entry && *entry; entry++)
        if (starts_with(*entry, OPTION_PREFIX))
            append_copy(&state.variables, *entry);
    struct dl_phdr_info self;
    state.library = loader_find((uintptr_t)&state, &self) ? self.dlpi_name : "";
    if (state.variables.count || *state.library != '/')
        state.folder = getcwd(NULL, 0);
}

void settings_capture(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, capture);
}

bool settings_were_given(void)
{
    return state.variables.count != 0;
}

static void complain(const char *message)
{
    append_copy(&state.complaints, message);
}

/* Empty if it is not set. */
static const char *value_of(const char *name)
{
    size_t length = strlen(name);
    EACH (entry, state.variables)
        if (starts_with(*entry, name) && (*entry)[length] == '=')
            return *entry + length + 1;
    return "";
}

const char *settings_run_key(void)
{
    return value_of(OPTION_RUN_KEY);
}

static void parse(void)
{
    settings_capture();
    state.is_partial |= !options_init(&state.options);
    options_read_environment(&state.options, state.variables.items, complain);
    parse_count(value_of(OPTION_RUN_ID), &state.run_id);
    char exit_code[OPTION_VARIABLE_SIZE];
    option_variable(OPT_exit_code, exit_code);
    state.is_gate = *value_of(exit_code) && !state.run_id;
}

const struct settings *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse);
    return &state;
}

struct options *settings_for_joining(void)
{
    settings();
    state.run_id = 0;
    state.variables.count = 0;
    return &state.options;
}

void settings_resolve(const char *path, char resolved[PATH_MAX])
{
    bool is_relative = *path != '/' && state.folder;
    snprintf(resolved, PATH_MAX, "%s%s%s", is_relative ? state.folder : "", is_relative ? "/" : "",
             path);
}

bool settings_beside_library(const char *name, char path[PATH_MAX])
{
    settings_capture();
    settings_resolve(state.library, path);
    char *library = realpath(path, NULL);
    if (!library)
        return false;
    snprintf(path, PATH_MAX, "%.*s%s", (int)(base_name(library) - library), library, name);
    free(library);
    return true;
}
