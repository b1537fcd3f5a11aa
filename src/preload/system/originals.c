#include "preload/system/originals.h"

#include "preload/system/loader.h"

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

void *libc_dlsym(void *handle, const char *name)
{
    static void *(*_Atomic known)(void *, const char *);
    if (!known)
        known = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
    /* No tail call: RTLD_NEXT must count from this library. */
    void *volatile found = known(handle, name);
    return found;
}

void *original(enum original id)
{
#define ORIGINAL_NAME(name) #name,
    static const char *const names[] = {ORIGINAL_TABLE(ORIGINAL_NAME)};
    static void *_Atomic known[ORIGINAL_COUNT];
    if (!known[id])
        known[id] = libc_dlsym(RTLD_NEXT, names[id]);
    return known[id];
}

void originals_resolve(void)
{
    for (enum original id = 0; id < ORIGINAL_COUNT; id++)
        original(id);
}

void *symbol_seen_from(const void *address, const char *name, const char *version, bool pin)
{
    struct dl_phdr_info module;
    if (!loader_find((uintptr_t)address, &module) || !*module.dlpi_name)
        return NULL;
    void *handle = ORIGINAL(dlopen)(module.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return NULL;
    void *found = version ? dlvsym(handle, name, version) : libc_dlsym(handle, name);
    if (!found || !pin)
        ORIGINAL(dlclose)(handle);
    return found;
}
