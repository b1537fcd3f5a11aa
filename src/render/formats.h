/* The function of each format. Callers reach them through render.h. */
#ifndef CMT_FORMATS_H
#define CMT_FORMATS_H

#include "render/render.h"

typedef void renderer(FILE *out, const struct report *report,
                      const struct render_settings *settings);

renderer render_text;

#endif
