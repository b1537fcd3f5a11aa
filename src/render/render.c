#include "render/formats.h"

#include "common/text.h"
#include "report/json.h"

#include <string.h>
#include <strings.h>

void render_json(FILE *out, const struct report *report, const struct render_settings *settings)
{
    (void)settings;
    report_write_json(out, report);
}

#define FORMAT_ROW(name, extension, traits) \
    {#name, #extension, (traits)&FORMAT_IS_BINARY, (traits)&FORMAT_COMPARES, render_##name},
static const struct format formats[] = {FORMAT_TABLE(FORMAT_ROW)};

const struct format *format_named(const char *name, struct error *error)
{
    const char *names[COUNT_OF(formats)];
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
        names[i] = formats[i].name;
    }
    fail(error, "unknown format '%s'; did you mean '%s'?", name,
         nearest_word(name, names, COUNT_OF(names)));
    return NULL;
}

const struct format *format_of_file(const char *path, struct error *error)
{
    const char *extensions[COUNT_OF(formats)], *typed = strrchr(base_name(path), '.');
    const struct format *longest = NULL;
    size_t count = 0, length = strlen(path);
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (!*format->extension)
            continue;
        size_t tail = strlen(format->extension);
        if (length >= tail && strcasecmp(path + length - tail, format->extension) == 0 &&
            (!longest || tail > strlen(longest->extension)))
            longest = format;
        extensions[count++] = format->extension;
    }
    if (longest)
        return longest;
    fail(error, "cannot tell the format of '%s' from its extension; did you mean '%s'?", path,
         typed ? nearest_word(typed, extensions, count) : extensions[0]);
    return NULL;
}
