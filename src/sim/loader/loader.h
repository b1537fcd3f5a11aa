/* The calls between the files of the library that the loader is given in LD_AUDIT. It lives in a
 * namespace of its own, with its own copy of libc. */
#ifndef CUDASIM_LOADER_H
#define CUDASIM_LOADER_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* audit.c */

/* Gives the path of one of the simulator's libraries. False if it has none of that name. */
bool simulator_path(const char *name, char path[PATH_MAX]);

/* elf_file.c */

struct elf_file {
    const Elf64_Ehdr *header; /* the start of the whole file, mapped */
    size_t size;
};

bool elf_file_open(const char *path, struct elf_file *file);
void elf_file_close(const struct elf_file *file);
/* NULL unless the file holds that range. */
const void *elf_file_range(const struct elf_file *file, size_t offset, size_t size);
/* NULL past the last one. */
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, size_t index);
const Elf64_Shdr *elf_file_section_named(const struct elf_file *file, const char *name);
/* False if the file has been replaced by another since the library was loaded from it. */
bool elf_file_is_loaded_as(const struct elf_file *file, const struct link_map *library);

struct symbols {
    const Elf64_Sym *first, *end;
    uintptr_t address; /* where the table is loaded, if it is */
    const char *names;
    size_t names_size;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. */
bool elf_file_symbols(const struct elf_file *file, unsigned type, struct symbols *symbols);
/* Empty for a symbol that the file does not define. */
const char *symbol_name(const struct symbols *symbols, const Elf64_Sym *symbol);
bool symbols_define(const struct symbols *symbols, const char *name);
/* The name is one that a function of CUDA's or of one of its libraries could have. */
bool is_cuda_name(const char *name);

/* jump.c */

enum {
    JUMP_BYTES = 13
};

/* Overwrites code with a jump to the function of that name in one of the simulator's libraries, or
 * with no library to a refusal of the call. It works on x86-64 only. */
bool jump_write(char *code, const char *library, const char *name);

/* newer_names.c */

/* Notes the functions that NVIDIA's library has and its replacement lacks. True if any is new. */
bool newer_names_learn(const char *real_path, const char *our_path);
/* Makes a library's imports of those functions refuse their calls. */
void newer_names_refuse(const struct link_map *library, const struct elf_file *file);

/* static_tls.c */

/* Called for each library that the program links. It may start the process over. */
void static_tls_make_room(const struct elf_file *file);

/* static_runtime.c */

/* One of the simulator's runtimes. */
struct runtime {
    const char *name;
    struct elf_file file;
    struct symbols functions;
};

/* Opens the one for the version of CUDA that has cudaThreadExit and cudaGetDeviceProperties_v2, or
 * lacks them. False for CUDA 11. */
bool runtime_open(bool has_thread_exit, bool has_properties_v2, struct runtime *runtime);
/* If the library holds NVIDIA's static runtime, sends its calls to the simulator's runtime. */
void static_runtime_replace(const struct link_map *library, const struct elf_file *file);

/* stripped_runtime.c */

void stripped_runtime_replace(const struct link_map *library, const struct elf_file *file);

#endif
