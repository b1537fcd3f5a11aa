/* Whether one program can be traced and simulated, and how well its report will read. */
#include "cli/doctor/checkup.h"

#include "cli/launch/environment.h"
#include "cli/launch/program.h"
#include "cli/launch/simulator.h"
#include "common/text.h"

#include <string.h>

static void examine_libraries(struct checkup *checkup, const struct program *program,
                              struct loaded_libraries *libraries)
{
    struct environment environment = environment_inherit(checkup->arena);
    struct error error;
    if (checkup->options->simulate || !checkup->has_gpu)
        environment_add_simulator(&environment, checkup->options, &error);
    *libraries = program_libraries(checkup->arena, program, environment_block(&environment));
    EACH (library, *libraries)
        if (!library->path) {
            diagnose(checkup, HEALTH_BROKEN, "libraries", "%s is not found", library->name);
            advise(checkup, "add its folder to LD_LIBRARY_PATH");
        }
}

static const char *first_loaded(const struct loaded_libraries *libraries,
                                const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        EACH (library, *libraries)
            if (starts_with(library->name, *prefixes))
                return library->name;
    return NULL;
}

static void examine_runtime(struct checkup *checkup, const struct program *program,
                            const struct loaded_libraries *libraries)
{
    static const char *const runtimes[] = {"libcudart.so", "libcuda.so", NULL};
    /* The simulator has no stand-in for these. */
    static const char *const beyond_simulation[] = {"libcudart.so.11", "libcusolver", "libcusparse",
                                                    NULL};
    enum health unfit = checkup->options->simulate ? HEALTH_BROKEN : HEALTH_LIMITED;
    const char *runtime = first_loaded(libraries, runtimes);
    const char *beyond = first_loaded(libraries, beyond_simulation);
    bool is_static = program_has_static_runtime(program);
    diagnose(checkup, HEALTH_OK, "CUDA", "%s",
             is_static ? "NVIDIA's static runtime, which is traced through the driver"
             : runtime ? runtime
                       : "not linked; it is traced if the program or a child loads it later");
    if (is_static) {
        diagnose(checkup, unfit, "simulation", "NVIDIA's static runtime needs a real GPU");
        advise(checkup, SHARED_RUNTIME_ADVICE);
    } else if (beyond) {
        diagnose(checkup, unfit, "simulation", "%s needs a real GPU", beyond);
    } else if (runtime) {
        diagnose(checkup, HEALTH_OK, "simulation", "it can run with --simulate");
    }
}

static void examine_symbols(struct checkup *checkup, const struct program *program)
{
    if (starts_with(base_name(program->path), "python")) {
        diagnose(checkup, HEALTH_OK, "debug info", "none is needed for Python's own lines");
    } else if (program->has_debug_info) {
        diagnose(checkup, HEALTH_OK, "debug info", "present: findings get file and line");
    } else if (program->has_debug_link) {
        diagnose(checkup, HEALTH_LIMITED, "debug info", "in a separate file");
        advise(checkup, "keep it beside the program or under /usr/lib/debug, or use --sysroot");
    } else {
        diagnose(checkup, HEALTH_LIMITED, "debug info", "none: findings get %s but no line",
                 program->has_symbols ? "a function" : "an offset");
        advise(checkup, "build with -g, which does not slow the code, and do not strip it");
    }
}

void examine_program(struct checkup *checkup, const char *name)
{
    struct program program;
    if (!program_inspect(checkup->arena, name, &program)) {
        diagnose(checkup, HEALTH_BROKEN, "program", "%s is not found, or is not executable", name);
        return;
    }
    const char *obstacle = program_obstacle(checkup->arena, &program);
    if (!obstacle && !program.is_elf)
        obstacle = arena_printf(checkup->arena, "%s is neither a Linux program nor a #! script",
                                program.path);
    if (obstacle) {
        diagnose(checkup, HEALTH_BROKEN, "program", "%s", obstacle);
        return;
    }
    if (program.is_script) {
        diagnose(checkup, HEALTH_OK, "program",
                 "%s is a script for %s: it and the programs that it starts can be traced", name,
                 program.path);
        return;
    }
    diagnose(checkup, HEALTH_OK, "program", "%s can be traced", program.path);
    struct loaded_libraries libraries;
    examine_libraries(checkup, &program, &libraries);
    examine_runtime(checkup, &program, &libraries);
    examine_symbols(checkup, &program);
}
