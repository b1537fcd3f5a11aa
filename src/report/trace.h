/* A call as a report shows it: its stack, and the frame that is blamed for it. */
#ifndef CMT_TRACE_H
#define CMT_TRACE_H

#include "common/util.h"

#include <stdbool.h>
#include <stdint.h>

struct frame {
    const char *function; /* demangled, without parameters or return type: Net::forward */
    const char *file;
    uint32_t line;
    const char *module; /* the file's name, without its folder; null for Python */
    uint64_t offset;    /* in the module */
    const char *source; /* the text of the line, for the user's frames whose file was at hand */
    bool inlined;       /* into the next frame */
    bool python;
    bool mine;        /* the user's code; other frames are folded */
    bool binary_lost; /* The binary was gone or had been replaced, so the frame has no name. */
};

/* The frames by which a library got from its public function to CUDA, innermost first. */
struct library_stack {
    LIST(const struct frame *) stack;
};

/* Frames are shared among traces. */
struct trace {
    const char *call;         /* as the user wrote it: cudaMalloc, cublasCreate */
    const struct frame *site; /* null only if the stack is empty */
    /* Innermost first. Python frames stand where the interpreter's native frames began. */
    LIST(const struct frame *) stack;
    bool truncated;
    /* What NVIDIA's library did inside the first frame. It does not tell traces apart. */
    LIST(struct library_stack) inside;
};

#endif
