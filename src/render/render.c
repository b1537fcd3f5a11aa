#include "render/formats.h"

#include "common/text.h"
#include "report/json.h"

#include <string.h>
#include <strings.h>

static void render_json(FILE *out, const struct report *report,
                        const struct render_settings *settings)
{
    (void)settings;
    report_write_json(out, report);
}

/* An extension stands before any that it ends with. */
static const struct format formats[] = {
    {"text", ".txt", false, true, render_text},
    {"perfetto", ".trace.json", false, false, render_perfetto},
    {"json", ".json", false, true, render_json},
    {"html", ".html", false, true, render_html},
    {"sarif", ".sarif", false, false, render_sarif},
    {"junit", ".xml", false, false, render_junit},
    {"markdown", ".md", false, false, render_markdown},
    {"github", NULL, false, false, render_github},
    {"pprof", ".pb.gz", true, false, render_pprof},
    {"folded", ".folded", false, false, render_folded},
};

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
    size_t count = 0, length = strlen(path);
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (!format->extension)
            continue;
        size_t tail = strlen(format->extension);
        if (length >= tail && strcasecmp(path + length - tail, format->extension) == 0)
            return format;
        extensions[count++] = format->extension;
    }
    fail(error, "cannot tell the format of '%s' from its extension; did you mean '%s'?", path,
         typed ? nearest_word(typed, extensions, count) : extensions[0]);
    return NULL;
}
