/* What a program's file says about whether it can be traced or simulated. */
#ifndef CMT_PROGRAM_H
#define CMT_PROGRAM_H

#include "common/arena.h"
#include "common/options/options.h"

#define SHARED_RUNTIME_ADVICE \
    "build it with 'nvcc -cudart shared' (CMake: -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)"

struct program {
    const char *path; /* of a script, its interpreter's */
    bool is_script, is_elf;
    bool is_foreign;         /* for another processor */
    bool is_privileged;      /* the loader would ignore LD_PRELOAD */
    const char *interpreter; /* the loader; null if it is linked statically */
    bool has_debug_info, has_debug_link, has_symbols;
    struct option_list needed; /* libraries */
};

/* Finds a name as a shell would. False if there is no such executable file. */
bool program_inspect(struct arena *arena, const char *name, struct program *program);
/* Reads the whole file. */
bool program_has_static_runtime(const struct program *program);
/* Why the library cannot be preloaded into it, as a sentence; or null. */
const char *program_obstacle(struct arena *arena, const struct program *program);

struct loaded_library {
    const char *name, *path; /* no path: it was not found */
};

struct loaded_libraries {
    struct loaded_library *items;
    size_t count;
};

/* What our own loader would load for it in that environment, as ldd lists it. Runs none of it. */
struct loaded_libraries program_libraries(struct arena *arena, const struct program *program,
                                          char **environment);

#endif
