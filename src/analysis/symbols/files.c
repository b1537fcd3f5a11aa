#include "analysis/symbols/files.h"

#include "common/text.h"
#include "common/units.h"
#include "common/util.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

int open_regular(const char *root, const char *path, struct stat *status)
{
    char whole[PATH_MAX];
    if (snprintf(whole, sizeof whole, "%s%s", root, path) >= (int)sizeof whole)
        return -1;
    if (stat(whole, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    return open(whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

uint64_t modification_time(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

/* This closes the descriptor, since a process may have more modules than we may open files. */
static Elf *elf_from(int descriptor)
{
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(descriptor);
    return elf;
}

Elf_Scn *section_named(Elf *elf, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct section section_bytes(Elf *elf, const char *name)
{
    Elf_Scn *section = section_named(elf, name);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    GElf_Shdr header;
    if (!data || !data->d_buf || !gelf_getshdr(section, &header))
        return (struct section){0};
    return (struct section){header.sh_addr, data->d_buf, data->d_size};
}

/* A recording may hold only the start of a long ID. */
static bool has_build_id(Elf *elf, const void *wanted, size_t size)
{
    const void *id;
    return dwelf_elf_gnu_build_id(elf, &id) >= (ssize_t)size && memcmp(id, wanted, size) == 0;
}

static size_t build_id_size(const struct binary *binary)
{
    return MIN(binary->identity.build_id_size, sizeof binary->identity.build_id);
}

static void try_binary(struct binary *binary, const char *root, const char *path)
{
    struct stat status;
    Elf *elf = binary->elf ? NULL : elf_from(open_regular(root, path, &status));
    if (!elf)
        return;
    const struct rec_module *ran = &binary->identity;
    binary->modified = modification_time(&status);
    bool same = ran->build_id_size ? has_build_id(elf, ran->build_id, build_id_size(binary))
                                   : ran->file_size == (uint64_t)status.st_size &&
                                         ran->file_time == binary->modified;
    binary->state = same ? BINARY_FOUND : BINARY_CHANGED;
    if (same)
        binary->elf = elf;
    else
        elf_end(elf);
}

void binary_open(struct binary *binary, const struct roots *roots, int pid, const char *copy)
{
    char running[32];
    snprintf(running, sizeof running, "/proc/%d/exe", pid);
    if (pid > 0)
        try_binary(binary, "", running);
    if (copy)
        try_binary(binary, "", copy);
    if (!binary->elf)
        binary->state = BINARY_MISSING;
    const char *last_part = strrchr(binary->path, '/');
    for (size_t i = 0; i < roots->count; i++) {
        try_binary(binary, roots->items[i], binary->path);
        if (*roots->items[i] && last_part) /* A plain folder serves as a sysroot too. */
            try_binary(binary, roots->items[i], last_part);
    }
}

/* The right debug file is known by its build ID, or else by the checksum in the binary's link. */
struct wanted_file {
    const uint8_t *id;
    size_t id_size;
    GElf_Word checksum;
};

static bool is_wanted(Elf *elf, const struct wanted_file *wanted)
{
    if (wanted->id_size)
        return has_build_id(elf, wanted->id, wanted->id_size);
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted->checksum;
}

static Elf *find_file(const struct roots *roots, const char *path, const struct wanted_file *wanted)
{
    for (size_t i = 0; i < roots->count; i++) {
        struct stat status;
        Elf *elf = elf_from(open_regular(roots->items[i], path, &status));
        if (elf && is_wanted(elf, wanted))
            return elf;
        elf_end(elf);
    }
    return NULL;
}

static Elf *find_by_build_id(const struct roots *roots, const struct wanted_file *wanted)
{
    char hex[129], path[PATH_MAX];
    if (wanted->id_size < 2 || 2 * wanted->id_size >= sizeof hex)
        return NULL;
    for (size_t i = 0; i < wanted->id_size; i++)
        snprintf(hex + 2 * i, 3, "%02x", wanted->id[i]);
    snprintf(path, sizeof path, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
    return find_file(roots, path, wanted);
}

static Elf *find_by_link(const struct binary *binary, const struct roots *roots,
                         struct wanted_file wanted)
{
    static const struct {
        const char *before, *after; /* These stand around the binary's folder. */
    } folders[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    const char *name = binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &wanted.checksum) : NULL;
    if (!name)
        return NULL;
    int folder = (int)(base_name(binary->path) - binary->path);
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(path, sizeof path, "%s%.*s%s%s", folders[i].before, folder, binary->path,
                 folders[i].after, name);
        /* The link may bear the stripped binary's own name, and their build IDs are equal. */
        Elf *elf = strcmp(path, binary->path) == 0 ? NULL : find_file(roots, path, &wanted);
        if (elf)
            return elf;
    }
    snprintf(path, sizeof path, "/%s", name);
    return find_file(roots, path, &wanted);
}

static void *debuginfod_library(void)
{
    return dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
}

bool debuginfod_available(void)
{
    return debuginfod_library() != NULL;
}

static Elf *fetch_by_build_id(const struct wanted_file *wanted)
{
    void *library = wanted->id_size ? debuginfod_library() : NULL;
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const uint8_t *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return NULL;
    Elf *elf = elf_from(find(client, wanted->id, (int)wanted->id_size, NULL));
    end(client);
    if (elf && is_wanted(elf, wanted))
        return elf;
    elf_end(elf);
    return NULL;
}

static void open_shared_part(struct binary *binary, const struct roots *roots, bool fetch)
{
    const char *path;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &path, &id);
    if (size <= 0)
        return;
    struct wanted_file wanted = {.id = id, .id_size = (size_t)size};
    Elf *elf = find_by_build_id(roots, &wanted);
    if (!elf && *path == '/')
        elf = find_file(roots, path, &wanted);
    if (!elf && fetch)
        elf = fetch_by_build_id(&wanted);
    binary->shared_elf = elf;
    binary->shared_dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (binary->shared_dwarf)
        dwarf_setalt(binary->dwarf, binary->shared_dwarf);
}

void binary_open_debug_info(struct binary *binary, const struct roots *roots, bool fetch)
{
    Elf *elf = binary->elf;
    if (!elf || !(section_named(elf, ".debug_info") || section_named(elf, ".zdebug_info"))) {
        struct wanted_file wanted = {binary->identity.build_id, build_id_size(binary), 0};
        elf = find_by_build_id(roots, &wanted);
        if (!elf)
            elf = find_by_link(binary, roots, wanted);
        if (!elf && fetch)
            elf = fetch_by_build_id(&wanted);
        binary->debug_elf = elf;
    }
    binary->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (binary->dwarf)
        open_shared_part(binary, roots, fetch);
}

void binary_close(struct binary *binary)
{
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
    elf_end(binary->shared_elf);
    elf_end(binary->debug_elf);
    elf_end(binary->elf);
}
