#include "preload/stack/module.h"

#include "common/text.h"
#include "common/units.h"
#include "common/util.h"
#include "preload/stack/binary_copy.h"
#include "preload/system/loader.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    OWNER_SIZE = 4, /* The names of both notes that are looked for have this size. */
    NOTE_GO_BUILD_ID = 4,
};

struct known_module {
    uintptr_t start, end, bias;
    uint32_t index; /* This is its index in the ledger. */
};

/* This is never on the stack, of which the calling thread may have little. */
struct maps_buffer {
    char line[PATH_MAX + 128];
    char block[4096];
};

static struct {
    struct known_module known[256];
    size_t count;
    struct maps_buffer buffer;
} modules;

static bool line_covers(const char *line, uintptr_t address)
{
    char *rest;
    return address >= strtoul(line, &rest, 16) && *rest == '-' &&
           address < strtoul(rest + 1, NULL, 16);
}

static bool read_line_covering(struct maps_buffer *buffer, long maps, uintptr_t address)
{
    size_t length = 0;
    long got;
    while ((got = syscall(SYS_read, maps, buffer->block, sizeof buffer->block)) > 0) {
        for (long i = 0; i < got; i++) {
            if (buffer->block[i] != '\n') {
                if (length < sizeof buffer->line - 1)
                    buffer->line[length++] = buffer->block[i];
                continue;
            }
            buffer->line[length] = '\0';
            length = 0;
            if (line_covers(buffer->line, address))
                return true;
        }
    }
    return false;
}

/* Returns the kernel's name for the file that is mapped there, or null. The system calls are raw,
 * so that a thread cannot be cancelled in one. */
static char *mapped_path(struct maps_buffer *buffer, uintptr_t address)
{
    long maps = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return NULL;
    bool found = read_line_covering(buffer, maps, address);
    syscall(SYS_close, maps);
    return found ? strchr(buffer->line, '/') : NULL;
}

static bool cut_deleted_mark(char *path)
{
    static const char mark[] = " (deleted)";
    if (!ends_with(path, mark))
        return false;
    path[strlen(path) - strlen(mark)] = '\0';
    return true;
}

/* The loader's name is preferred, since libraries are known by their links' names. But it is empty
 * for the program, and may depend on a working folder or a descriptor that is no more. */
static const char *absolute_path(const struct dl_phdr_info *module, uintptr_t address)
{
    const char *name = module->dlpi_name;
    if (name[0] == '/' && !starts_with(name, "/proc/"))
        return name;
    char *path = mapped_path(&modules.buffer, address);
    if (!path && !name[0]) {
        /* No descriptor was free. */
        ssize_t length =
            readlink("/proc/self/exe", modules.buffer.line, sizeof modules.buffer.line - 1);
        modules.buffer.line[MAX(length, 0)] = '\0';
        path = modules.buffer.line;
    }
    if (!path)
        return name;
    cut_deleted_mark(path);
    return path;
}

static bool is_loaded(const struct dl_phdr_info *module, const Elf64_Phdr *part)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && part->p_vaddr >= segment->p_vaddr &&
            part->p_vaddr + part->p_filesz <= segment->p_vaddr + segment->p_filesz)
            return true;
    }
    return false;
}

struct note {
    const char *value; /* This is null if there is no such note. */
    size_t size;
};

static struct note note_in(const char *notes, const Elf64_Phdr *segment,
                           const char owner[OWNER_SIZE], uint32_t type)
{
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        size_t value = roundup(at + sizeof *note + note->n_namesz, alignment);
        at = roundup(value + note->n_descsz, alignment);
        if (note->n_type == type && note->n_namesz == OWNER_SIZE &&
            value + note->n_descsz <= segment->p_filesz && memcmp(note + 1, owner, OWNER_SIZE) == 0)
            return (struct note){notes + value, note->n_descsz};
    }
    return (struct note){0};
}

static struct note find_note(const struct dl_phdr_info *module, const char owner[OWNER_SIZE],
                             uint32_t type)
{
    struct note note = {0};
    for (size_t i = 0; i < module->dlpi_phnum && !note.value; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE && is_loaded(module, segment))
            note =
                note_in((const char *)(module->dlpi_addr + segment->p_vaddr), segment, owner, type);
    }
    return note;
}

static void read_build_id(const struct dl_phdr_info *module, struct rec_module *record)
{
    struct note id = find_note(module, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    if (id.value && id.size <= sizeof record->build_id) {
        record->build_id_size = (uint32_t)id.size;
        memcpy(record->build_id, id.value, id.size);
    }
}

bool module_has_go(const struct dl_phdr_info *module)
{
    return find_note(module, "Go\0", NOTE_GO_BUILD_ID).value;
}

bool module_program_is_go(void)
{
    struct dl_phdr_info program = {.dlpi_phdr = (const Elf64_Phdr *)getauxval(AT_PHDR),
                                   .dlpi_phnum = (Elf64_Half)getauxval(AT_PHNUM)};
    const Elf64_Phdr *headers = loader_segment(&program, PT_PHDR);
    if (!headers)
        return false;
    program.dlpi_addr = (uintptr_t)program.dlpi_phdr - headers->p_vaddr;
    return module_has_go(&program);
}

/* A file that was replaced since it was loaded gets a time that matches no file. */
static void read_file_facts(const struct dl_phdr_info *module, uintptr_t address,
                            struct rec_module *record)
{
    char *path = mapped_path(&modules.buffer, address);
    struct stat file;
    if (path && cut_deleted_mark(path)) {
        record->file_time = UINT64_MAX;
    } else if (stat(absolute_path(module, address), &file) == 0) {
        record->file_size = (uint64_t)file.st_size;
        record->file_time =
            (uint64_t)file.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)file.st_mtim.tv_nsec;
    }
}

static struct known_module enter(struct ledger *ledger, const struct dl_phdr_info *module,
                                 uintptr_t address)
{
    struct rec_module record = {0};
    read_build_id(module, &record);
    if (!record.build_id_size)
        read_file_facts(module, address, &record);

    struct known_module known = {.start = UINTPTR_MAX, .bias = module->dlpi_addr};
    const char *path = absolute_path(module, address);
    known.index = ledger_module(ledger, path, &record);
    binary_copy_save(path, !module->dlpi_name[0], &record);
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD) {
            known.start = MIN(known.start, known.bias + segment->p_vaddr);
            known.end = MAX(known.end, known.bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    return known;
}

static bool holds(const struct known_module *module, uintptr_t address)
{
    return address >= module->start && address < module->end;
}

static const struct known_module *find(struct ledger *ledger, uintptr_t address)
{
    for (size_t i = 0; i < modules.count; i++)
        if (holds(&modules.known[i], address))
            return &modules.known[i];

    struct dl_phdr_info module;
    if (!loader_find(address, &module))
        return NULL;
    if (modules.count == COUNT_OF(modules.known))
        module_forget_all();
    modules.known[modules.count] = enter(ledger, &module, address);
    return &modules.known[modules.count++];
}

void module_frames(struct ledger *ledger, const uintptr_t *addresses, size_t count,
                   uint64_t *frames)
{
    const struct known_module *module = NULL;
    for (size_t i = 0; i < count; i++) {
        uintptr_t call = addresses[i] - 1; /* The call may be its module's last instruction. */
        if (!module || !holds(module, call))
            module = find(ledger, call);
        frames[i] = module && module->index ? REC_FRAME(module->index, addresses[i] - module->bias)
                                            : REC_FRAME(0, addresses[i]);
    }
}

static struct known_module hidden;

void module_hide(const struct dl_phdr_info *module)
{
    hidden.start = module->dlpi_addr;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD)
            hidden.end = hidden.start + module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
}

bool module_is_hidden(uintptr_t address)
{
    return holds(&hidden, address);
}

void module_forget_all(void)
{
    modules.count = 0;
}
