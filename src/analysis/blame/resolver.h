/* Turns a recording's frames into places: a frame of the report, and whose code it is. Each module
 * is read once and each address resolved once, however many recordings have them. */
#ifndef CMT_RESOLVER_H
#define CMT_RESOLVER_H

#include "analysis/blame/rules.h"
#include "common/options.h"
#include "recording/reader.h"
#include "report/report.h"

/* Places of one source line are one, even if the compiler made several calls of it. */
struct place {
    struct frame frame;
    enum trait owner;
    struct traits traits;
    struct module *module; /* null for Python */
};

/* For the frames of the resolver's traces. */
static inline const struct place *place_of_frame(const struct frame *frame)
{
    return (const struct place *)frame;
}

/* The places of one address, innermost first: more than one where functions were inlined. */
typedef LIST(const struct place *) places;

struct resolver *resolver_open(struct report *report, const struct options *options);
void resolver_close(struct resolver *resolver);

/* The recording that the next calls are about. */
void resolver_use(struct resolver *resolver, const struct recording *recording);

places resolve_native(struct resolver *resolver, uint64_t frame);
const struct place *resolve_python(struct resolver *resolver, uint64_t line);
/* The places of a function that the frame called and that jumped on to `callee`; mostly none. */
places resolve_tail_call(struct resolver *resolver, uint64_t frame, const char *callee);
/* One place for all of the function that this one is in. */
const struct place *whole_function(struct resolver *resolver, const struct place *place);

/* The runtime's public function that the place is in, or null. Also in a stripped binary. */
const char *runtime_call_at(struct resolver *resolver, const struct place *place);
/* Whether the place is in a public function of an NVIDIA library that was linked statically. */
bool is_static_library_call(const struct place *place);
bool in_users_module(const struct place *place);
/* Whether the place's binary is gone or has changed, so that its functions have no names. */
bool is_unreadable(const struct place *place);

/* A copy in the report's arena; equal texts get the same one. Null for null. */
const char *resolver_text(struct resolver *resolver, const char *text);
/* The same for a function's name without its version: cuMemAlloc for cuMemAlloc_v2. */
const char *resolver_call_name(struct resolver *resolver, const char *function);
/* The one copy of an equal trace, in the report's arena. */
const struct trace *resolver_trace(struct resolver *resolver, const struct trace *trace);

#endif
