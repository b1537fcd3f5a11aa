/* The function of each format. Callers reach them through render.h. */
#ifndef CMT_FORMATS_H
#define CMT_FORMATS_H

#include "render/render.h"

typedef void renderer(FILE *out, const struct report *report,
                      const struct render_settings *settings);

renderer render_text, render_html, render_sarif, render_junit, render_markdown, render_github,
    render_pprof, render_perfetto, render_folded;

/* A finding as the text report shows it, for formats that quote it. Its lines are printable. */
const char *finding_as_text(struct arena *arena, const struct report *report,
                            const struct finding *finding);

#endif
