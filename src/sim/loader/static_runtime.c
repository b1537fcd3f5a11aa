/* NVIDIA's static runtime talks to the driver through private tables, which the simulator lacks.
 * CuPy's modules hold that runtime, and so do plugins built with nvcc's defaults. Where a library's
 * symbol table names the runtime's functions, each is overwritten, in memory, by a jump to the
 * simulator's function of that name. */
#include "sim/abi.h"
#include "sim/loader/loader.h"

#include <string.h>

/* NVIDIA gives the runtime's inner functions such names, with a number or a hash after them. */
static bool has_nvidias_runtime(const struct symbols *symbols)
{
    for (const Elf64_Sym *symbol = symbols->first; symbol < symbols->end; symbol++) {
        const char *name = symbol_name(symbols, symbol);
        if (starts_with(name, "libcudart_static_") || starts_with(name, "__cudart"))
            return true;
    }
    return false;
}

bool runtime_open(bool has_thread_exit, bool has_properties_v2, struct runtime *runtime)
{
    char path[PATH_MAX];
    runtime->name = has_properties_v2 ? "libcudart.so.12" : "libcudart.so.13";
    if ((has_thread_exit && !has_properties_v2) || !simulator_path(runtime->name, path) ||
        !elf_file_open(path, &runtime->file))
        return false;
    if (elf_file_symbols(&runtime->file, SHT_DYNSYM, &runtime->functions))
        return true;
    elf_file_close(&runtime->file);
    return false;
}

/* The shortest functions are followed by padding, which the jump may use. */
static bool has_room(const struct symbols *symbols, const Elf64_Sym *function)
{
    if (function->st_size >= JUMP_BYTES)
        return true;
    for (const Elf64_Sym *other = symbols->first; other < symbols->end; other++)
        if (other->st_value > function->st_value &&
            other->st_value < function->st_value + JUMP_BYTES)
            return false;
    return true;
}

/* A function that is newer than the simulator stays as it is, and the driver refuses its call. */
void static_runtime_replace(const struct link_map *library, const struct elf_file *file)
{
    struct symbols theirs;
    struct runtime runtime;
    if (!elf_file_symbols(file, SHT_SYMTAB, &theirs) || !has_nvidias_runtime(&theirs)) {
        stripped_runtime_replace(library, file);
        return;
    }
    if (!runtime_open(symbols_define(&theirs, "cudaThreadExit"),
                      symbols_define(&theirs, "cudaGetDeviceProperties_v2"), &runtime))
        return;
    for (const Elf64_Sym *symbol = theirs.first; symbol < theirs.end; symbol++) {
        const char *name = symbol_name(&theirs, symbol);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && is_cuda_name(name) &&
            symbols_define(&runtime.functions, name) && has_room(&theirs, symbol))
            jump_write((char *)library->l_addr + symbol->st_value, runtime.name, name);
    }
    elf_file_close(&runtime.file);
}
