#include "cli/launch/program.h"

#include "cli/launch/child.h"
#include "cli/os/files.h"
#include "common/files/text_file.h"
#include "common/text.h"
#include "common/util.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MOST_INTERPRETERS = 4 /* the kernel's limit on scripts that scripts interpret */
};

struct elf_file {
    int descriptor;
    Elf *elf; /* null if it is none */
};

static struct elf_file elf_open(const char *path)
{
    elf_version(EV_CURRENT);
    struct elf_file file = {open(path, O_RDONLY | O_CLOEXEC), NULL};
    if (file.descriptor >= 0)
        file.elf = elf_begin(file.descriptor, ELF_C_READ_MMAP, NULL);
    return file;
}

static void elf_close(struct elf_file file)
{
    elf_end(file.elf);
    if (file.descriptor >= 0)
        close(file.descriptor);
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static const char *find_on_path(struct arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? name : NULL;
    const char *search = getenv("PATH");
    char *rest = arena_strdup(arena, search ? search : "/bin:/usr/bin");
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = arena_printf(arena, "%s/%s", *folder ? folder : ".", name);
        if (is_executable(path))
            return path;
    }
    return NULL;
}

static const char *script_interpreter(struct arena *arena, const char *path)
{
    char line[256] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_script = read(descriptor, line, sizeof line - 1) > 2 && starts_with(line, "#!");
    close(descriptor);
    const char *name = line + 2 + strspn(line + 2, " \t");
    return is_script ? arena_printf(arena, "%.*s", (int)strcspn(name, " \t\n"), name) : NULL;
}

static bool is_privileged(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static const char *read_interpreter(struct arena *arena, Elf *elf)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    GElf_Phdr segment;
    for (int i = 0; bytes && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP && segment.p_offset < size)
            return arena_printf(arena, "%.*s", (int)MIN(size - segment.p_offset, PATH_MAX),
                                bytes + segment.p_offset);
    return NULL;
}

static void read_dynamic(struct arena *arena, Elf *elf, Elf_Scn *section, size_t strings,
                         struct program *program)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, strings, entry.d_un.d_val) : NULL;
        if (name)
            *ARENA_PUSH(arena, program->needed) = arena_strdup(arena, name);
    }
}

static void read_sections(struct arena *arena, Elf *elf, struct program *program)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        program->has_debug_info |= name && ends_with(name, "debug_line");
        program->has_debug_link |= name && strcmp(name, ".gnu_debuglink") == 0;
        program->has_symbols |= header.sh_type == SHT_SYMTAB;
        if (header.sh_type == SHT_DYNAMIC)
            read_dynamic(arena, elf, section, header.sh_link, program);
    }
}

static bool is_foreign(const GElf_Ehdr *header)
{
    struct elf_file self = elf_open("/proc/self/exe");
    GElf_Ehdr own;
    bool differs =
        gelf_getehdr(self.elf, &own) &&
        (own.e_machine != header->e_machine || own.e_ident[EI_CLASS] != header->e_ident[EI_CLASS]);
    elf_close(self);
    return differs;
}

bool program_inspect(struct arena *arena, const char *name, struct program *program)
{
    *program = (struct program){.path = find_on_path(arena, name)};
    if (!program->path)
        return false;
    const char *next;
    for (int i = 0; i < MOST_INTERPRETERS && (next = script_interpreter(arena, program->path));
         i++) {
        program->path = next;
        program->is_script = true;
    }
    program->is_privileged = is_privileged(program->path);
    struct elf_file file = elf_open(program->path);
    GElf_Ehdr header;
    program->is_elf = gelf_getehdr(file.elf, &header);
    if (program->is_elf) {
        program->is_foreign = is_foreign(&header);
        program->interpreter = read_interpreter(arena, file.elf);
        read_sections(arena, file.elf, program);
    }
    elf_close(file);
    return true;
}

static bool holds_text(Elf *elf, const char *text)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && memmem(bytes, size, text, strlen(text));
}

/* Names that the runtime looks up or prints survive stripping. The simulator's has them too. */
bool program_has_static_runtime(const struct program *program)
{
    EACH (name, program->needed)
        if (starts_with(*name, "libcudart.so"))
            return false;
    struct elf_file file = elf_open(program->path);
    bool found = program->is_elf && holds_text(file.elf, "cuGetExportTable") &&
                 holds_text(file.elf, "cudaErrorInsufficientDriver") &&
                 !holds_text(file.elf, "cudasim_");
    elf_close(file);
    return found;
}

const char *program_obstacle(struct arena *arena, const struct program *program)
{
    const char *why = program->is_privileged  ? "it is setuid, setgid or has file capabilities, so "
                                                "the loader ignores LD_PRELOAD"
                      : !program->is_elf      ? NULL
                      : program->is_foreign   ? "it is built for another kind of processor"
                      : !program->interpreter ? "it is linked statically; link it without -static"
                      : strstr(program->interpreter, "ld-musl") ? "it uses musl, not glibc"
                                                                : NULL;
    return why ? arena_printf(arena, "the tracer cannot be loaded into %s: %s", program->path, why)
               : NULL;
}

struct loaded_libraries program_libraries(struct arena *arena, const struct program *program,
                                          char **environment)
{
    struct loaded_libraries libraries = {0};
    struct program self;
    if (!program->interpreter || program->is_foreign ||
        !program_inspect(arena, "/proc/self/exe", &self) || !self.interpreter)
        return libraries;
    LIST(char *) listing = {0};
    *ARENA_PUSH(arena, listing) = "LD_TRACE_LOADED_OBJECTS=1";
    for (char **entry = environment; *entry; entry++)
        *ARENA_PUSH(arena, listing) = *entry;
    *ARENA_PUSH(arena, listing) = NULL;
    char *words[] = {(char *)self.interpreter, (char *)absolute_path(arena, program->path), NULL};
    struct bytes output;
    helper_run(arena, words, listing.items, &output);
    /* "\tNAME => PATH (ADDRESS)" or "\tNAME => not found" */
    for (char *line, *rest = output.data; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
        if (!arrow)
            continue;
        *arrow = '\0';
        if (address && address > arrow + 4)
            address[-1] = '\0';
        *ARENA_PUSH(arena, libraries) =
            (struct loaded_library){trim(line), address ? arrow + strlen(" => ") : NULL};
    }
    return libraries;
}
