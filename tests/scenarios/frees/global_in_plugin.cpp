// The global object that frees too late is in a plugin, and the program itself has no CUDA.
#include "check.h"
#include <dlfcn.h>

int main()
{
    void *plugin = dlopen(SCENARIO_LIBRARY, RTLD_NOW);
    TRUE(plugin);
    reinterpret_cast<void (*)()>(dlsym(plugin, "start"))();
}
