/* Turns the frames of a recording into the frames of a report, and says whose code each is. Each
 * module is read once and each address is resolved once, however many recordings have them. */
#ifndef CMT_RESOLVER_H
#define CMT_RESOLVER_H

#include "analysis/blame/known_code.h"
#include "common/options/options.h"
#include "recording/reader.h"
#include "report/report.h"

/* There is one of these for each source line, even if the compiler made several calls of it. */
struct resolved_frame {
    struct frame frame;
    enum trait owner;
    struct traits traits;
    struct module *module; /* This is null for Python and for generated code. */
};

/* The frame must come from one of the resolver's traces. */
static inline const struct resolved_frame *resolved_frame_of(const struct frame *frame)
{
    return (const struct resolved_frame *)frame;
}

/* One address gives several frames where functions were inlined. The innermost comes first. */
typedef LIST(const struct resolved_frame *) resolved_frames;

struct resolver *resolver_open(struct report *report, const struct options *options);
void resolver_close(struct resolver *resolver);

/* Sets the recording that the next calls are about. */
void resolver_use(struct resolver *resolver, const struct recording *recording);

resolved_frames resolve_native(struct resolver *resolver, uint64_t frame);
const struct resolved_frame *resolve_python(struct resolver *resolver, uint64_t line);
/* The same for a line that the recording need not have. */
const struct resolved_frame *resolve_python_line(struct resolver *resolver, const char *file,
                                                 const char *function, uint32_t line);
/* Returns the text of a Python file as it ran, or null if it is not the user's or not at hand. */
const char *resolver_users_python(struct resolver *resolver, const char *file);
/* Returns the one frame that stands for all Java code, or null if generated code in this process is
 * not Java's. `callee` is the frame that the generated code called, or null. */
const struct resolved_frame *resolve_java(struct resolver *resolver,
                                          const struct resolved_frame *callee);
/* If the frame called a function that jumped on to `callee`, that function left no frame of its
 * own. This returns the frames that it would have left, and an empty list otherwise. */
resolved_frames resolve_tail_call(struct resolver *resolver, uint64_t frame, const char *callee);
/* Does what debug_info_slot_owner does, for a frame of a stack. */
int resolve_slot_owner(struct resolver *resolver, uint64_t frame, const struct rec_slot *slot);
/* Returns one frame that stands for every address in the same function. */
const struct resolved_frame *whole_function(struct resolver *resolver,
                                            const struct resolved_frame *resolved);

/* Returns the name of the runtime's public function that the frame is in, or null. It works in a
 * stripped binary too. */
const char *runtime_call_at(struct resolver *resolver, const struct resolved_frame *resolved);
/* Says whether the frame is in a public function of a statically linked NVIDIA library. */
bool is_static_library_call(const struct resolved_frame *resolved);
bool in_users_module(const struct resolved_frame *resolved);
/* Says whether the frame's binary is gone or has changed, so that its functions have no names. */
bool is_unreadable(const struct resolved_frame *resolved);

/* Returns any line of the frame's source file with its indentation, or null if the line is blank
 * or the file is not at hand. */
const char *resolver_source_line(struct resolver *resolver, const struct resolved_frame *resolved,
                                 uint32_t line);

/* Copies the text into the report's arena. Equal texts get the same copy, and null gives null. */
const char *resolver_text(struct resolver *resolver, const char *text);
/* Does the same for a function's name without its version: cuMemAlloc for cuMemAlloc_v2. */
const char *resolver_call_name(struct resolver *resolver, const char *function);
/* Returns the one copy of all equal traces, which lies in the report's arena. The frames `inside`
 * a library, if there are any, are added to those that the copy has. */
const struct trace *resolver_trace(struct resolver *resolver, const struct trace *trace,
                                   resolved_frames inside);

#endif
