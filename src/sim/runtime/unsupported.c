/* The real runtime's other functions, which answer "not supported". */
#include "sim/runtime/runtime.h"

#define CALL(name)                         \
    RUNTIME_API cu_status name(void)       \
    {                                      \
        return runtime_unsupported(#name); \
    }
#define PTSZ(name) CALL(name) CALL(name##_ptsz)
#define PTDS(name) CALL(name) CALL(name##_ptds)
#include "sim/runtime/unsupported.def"
