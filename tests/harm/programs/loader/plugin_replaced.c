// A plugin is closed, and another is loaded where it was and called from the same line.
#include "harm.h"

int main(void)
{
    const char *names[] = {"libharm-first.so", "libharm-other.so"};
    void *entries[4];
    OK(cudaFree(allocate(64)));
    for (int i = 0; i < 4; i++) {
        void *plugin = run_plugin(names[i % 2], RTLD_LOCAL, 1000 << i % 2);
        entries[i] = dlsym(plugin, "run");
        OK(dlclose(plugin));
    }
    fprintf(stderr, "same address: %d\n", entries[2] == entries[3]);
}
