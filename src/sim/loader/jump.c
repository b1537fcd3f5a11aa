/* Jumps that lead to the simulator. A library cannot be loaded while the loader is busy with
 * another, so each jump finds its target when it is first taken. */
#include "sim/backdoor.h"
#include "sim/loader/loader.h"

#if defined(__x86_64__)

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct link {
    void *_Atomic target; /* The jump relies on its being first. */
    const char *library;
    char name[];
};

/* movabs $link, %r11; jmp *(%r11) */
struct __attribute__((packed)) jump {
    uint8_t load[2];
    struct link *link;
    uint8_t go[3];
};
_Static_assert(sizeof(struct jump) == JUMP_BYTES, "loader.h has the size");

void bind_and_jump(void); /* bind.S */
void *bind_link(struct link *link);

static void *simulator_symbol(const char *library, const char *name)
{
    char path[PATH_MAX];
    void *handle = simulator_path(library, path) ? dlmopen(LM_ID_BASE, path, RTLD_NOW) : NULL;
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (!symbol) {
        (void)fprintf(stderr, "cudasim: cannot load %s from %s\n", name, path);
        abort();
    }
    return symbol;
}

static cu_status refuse(void)
{
    return CU_NOT_SUPPORTED;
}

void *bind_link(struct link *link)
{
    if (link->library) {
        link->target = simulator_symbol(link->library, link->name);
        return link->target;
    }
    struct backdoor *(*open_backdoor)(void) = simulator_symbol("libcuda.so.1", "cudasim_backdoor");
    open_backdoor()->unsupported(link->name);
    return refuse;
}

bool jump_write(char *code, const char *library, const char *name)
{
    char *page = code - (uintptr_t)code % (uintptr_t)getpagesize();
    size_t size = (size_t)(code - page) + JUMP_BYTES;
    struct link *link = malloc(sizeof *link + strlen(name) + 1);
    if (!link || mprotect(page, size, PROT_READ | PROT_WRITE) != 0) {
        free(link);
        return false;
    }
    *link = (struct link){bind_and_jump, library};
    memcpy(link->name, name, strlen(name) + 1);
    memcpy(code, &(struct jump){{0x49, 0xbb}, link, {0x41, 0xff, 0x23}}, JUMP_BYTES);
    return mprotect(page, size, PROT_READ | PROT_EXEC) == 0;
}

#else

bool jump_write(char *code, const char *library, const char *name)
{
    (void)code, (void)library, (void)name;
    return false;
}

#endif
