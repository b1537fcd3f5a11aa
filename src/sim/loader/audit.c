/* The loader's audit interface (LD_AUDIT), by which a process gets the simulator's libraries
 * however it names NVIDIA's. LD_LIBRARY_PATH is not enough: the libraries in Python's wheels are
 * found by a DT_RPATH or opened by their full path. Nothing is loaded that the process does not ask
 * for. The loader holds its lock during each call, so paths are static and spare a small stack. */
#include "sim/abi.h"
#include "sim/loader/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX]; /* the simulator's, which this library lies in */
static struct link_map *program;
static bool has_started; /* the libraries that the program links are loaded */
static struct {
    char tried[PATH_MAX], path[PATH_MAX];
} last; /* the latest replacement */

/* The loader calls this first. */
SIM_EXPORT unsigned la_version(unsigned version)
{
    Dl_info self;
    if (!dladdr(folder, &self) || !realpath(self.dli_fname, folder))
        return 0;
    *strrchr(folder, '/') = '\0';
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool simulator_path(const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && access(path, R_OK) == 0;
}

/* The stand-ins for the libraries above the runtime have a folder that is not in LD_LIBRARY_PATH,
 * where they would also hide a program's own library of such a name. */
static bool stand_in_path(const char *name, char path[PATH_MAX])
{
    static char inner[PATH_MAX];
    (void)snprintf(inner, sizeof inner, "libraries/%s", name);
    return simulator_path(inner, path);
}

static bool is_ours(const char *path)
{
    return starts_with(path, folder) && path[strlen(folder)] == '/';
}

/* NVIDIA's libraries define a symbol version that has their name. Its driver and NCCL have none,
 * and are known by a function that nothing else has, but for a copy of the simulator's driver. */
static bool is_nvidias(const char *path, const char *name)
{
    struct elf_file file;
    struct symbols symbols;
    if (is_ours(path) || !elf_file_open(path, &file))
        return false;
    bool found = elf_file_symbols(&file, SHT_DYNSYM, &symbols) &&
                 (symbols_define(&symbols, name) || symbols_define(&symbols, "cuGLInit") ||
                  symbols_define(&symbols, "pncclAllReduce")) &&
                 !symbols_define(&symbols, "cudasim_backdoor");
    elf_file_close(&file);
    return found;
}

/* A file's name may hold more of the version than the library's does: libcublas.so.13.1.0.3. */
static bool find_replacement(const char *real_path, char path[PATH_MAX])
{
    char name[NAME_MAX + 1];
    (void)snprintf(name, sizeof name, "%.*s", NAME_MAX, file_name(real_path));
    char *version = strstr(name, ".so.");
    if (version)
        *strchrnul(version + strlen(".so."), '.') = '\0';
    if (starts_with(name, "libcuda.so"))
        (void)snprintf(name, sizeof name, "libcuda.so.1"); /* its file has the driver's version */
    return (simulator_path(name, path) || stand_in_path(name, path)) && is_nvidias(real_path, name);
}

/* The libraries that asked for this one are loaded already, but not yet bound. */
static void refuse_newer_names(const char *real_path, const char *our_path)
{
    if (!newer_names_learn(real_path, our_path))
        return;
    for (const struct link_map *library = program; library; library = library->l_next) {
        struct elf_file file;
        if (elf_file_open(library == program ? "/proc/self/exe" : library->l_name, &file)) {
            if (elf_file_is_loaded_as(&file, library))
                newer_names_refuse(library, &file);
            elf_file_close(&file);
        }
    }
}

/* The loader calls this with each path that it is about to try, and holds its lock until it is done
 * with the answer. The system's folders come last, so a library that is not in them is missing. */
SIM_EXPORT char *la_objsearch(const char *tried, uintptr_t *cookie, unsigned stage)
{
    const char *name = file_name(tried);
    static char real_path[PATH_MAX], path[PATH_MAX];
    (void)cookie;
    if (name == tried || !(starts_with(name, "libcu") || starts_with(name, "libnccl")))
        return (char *)tried;
    bool exists = realpath(tried, real_path);
    bool replaces =
        exists ? find_replacement(real_path, path)
               : stage == LA_SER_DEFAULT &&
                     (stand_in_path(name, path) || (*last.path && simulator_path(name, path)));
    if (!replaces)
        return (char *)tried;
    if (exists)
        refuse_newer_names(real_path, path);
    (void)snprintf(last.tried, sizeof last.tried, "%s", tried);
    return memcpy(last.path, path, sizeof path);
}

SIM_EXPORT unsigned la_objopen(struct link_map *library, Lmid_t space, uintptr_t *cookie)
{
    static char real_path[PATH_MAX];
    struct elf_file file;
    (void)cookie;
    if (space != LM_ID_BASE)
        return 0;
    if (!program) {
        program = library;
        return 0;
    }
    /* The loader names a library by the path that it tried, and tools would read that file's
     * symbols. The simulator's libraries are never unloaded, so the name is never freed. */
    if (strcmp(library->l_name, last.tried) == 0)
        library->l_name = strdup(last.path) ?: library->l_name;
    if (!realpath(library->l_name, real_path) || is_ours(real_path) ||
        !elf_file_open(real_path, &file))
        return 0;
    if (!has_started)
        static_tls_make_room(&file);
    if (elf_file_is_loaded_as(&file, library)) {
        static_runtime_replace(library, &file);
        newer_names_refuse(library, &file);
    }
    elf_file_close(&file);
    return 0; /* No call between libraries is audited. */
}

SIM_EXPORT void la_activity(uintptr_t *cookie, unsigned activity)
{
    (void)cookie;
    has_started |= activity == LA_ACT_CONSISTENT;
}
