/* The function of each format. Callers reach them through render.h. */
#ifndef CMT_FORMATS_H
#define CMT_FORMATS_H

#include "common/options/format_table.h"
#include "render/render.h"

typedef void renderer(FILE *out, const struct report *report,
                      const struct render_settings *settings);

#define DECLARE_RENDERER(name, ...) renderer render_##name;
FORMAT_TABLE(DECLARE_RENDERER)

/* A finding as the text report shows it, for formats that quote it. Its lines are printable. */
const char *finding_as_text(struct arena *arena, const struct report *report,
                            const struct finding *finding);

#endif
