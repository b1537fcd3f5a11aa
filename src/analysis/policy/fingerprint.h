/* A fingerprint names a finding by what survives a rebuild: its kind, its resource, and the blamed
 * function and file name. No line, caller, folder or address goes in. */
#ifndef CMT_FINGERPRINT_H
#define CMT_FINGERPRINT_H

#include "report/report.h"

enum {
    FINGERPRINT_DIGITS = 10
};

const char *fingerprint_of(struct arena *arena, const struct finding *finding);
/* Returns the frame's function without the parts that depend on the build. It must have one. */
const char *fingerprint_function(struct arena *arena, const struct frame *frame);
/* Returns the file name and the function that went in, as in "net.cu Net::forward". */
const char *fingerprint_place(struct arena *arena, const struct finding *finding);

#endif
