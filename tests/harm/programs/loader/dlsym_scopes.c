// What dlsym finds depends on who calls it.
#include "harm.h"

static void show(const char *what, void *symbol)
{
    Dl_info info;
    printf("%s: %s\n", what, symbol && dladdr(symbol, &info) ? basename(info.dli_fname) : "none");
}

int main(void)
{
    allocate(1000);
    void (*layer)(void) = dlsym(RTLD_NEXT, "layer");
    layer();
    show("default", dlsym(RTLD_DEFAULT, "layer"));
    show("handle", dlsym(dlopen("libharm-lower.so", RTLD_NOW), "layer"));
    show("runtime", dlsym(RTLD_DEFAULT, "cudaFree"));
    show("next runtime", dlsym(RTLD_NEXT, "cudaFree"));

    void *plugin = dlopen("libharm-first.so", RTLD_NOW | RTLD_LOCAL);
    int (*sees_itself)(void) = dlsym(plugin, "sees_itself");
    printf("a private plugin sees itself: %d\n", sees_itself());
    show("the host sees it", dlsym(RTLD_DEFAULT, "sees_itself"));
    show("an unwinder", dlsym(RTLD_DEFAULT, "unw_backtrace"));
}
