// A program that uses CUDA only if it is loaded must not find it in the tracer.
#include "harm.h"

extern int cuInit(unsigned) __attribute__((weak));

int main(void)
{
    const char *names[] = {"cuInit", "cuMemAlloc_v2", "cuGetProcAddress_v2", "cudaFree"};
    void *scopes[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW)};
    for (int n = 0; n < 4; n++)
        for (int s = 0; s < 3; s++) {
            int found = dlsym(scopes[s], names[n]) != NULL;
            printf("%s in scope %d: found %d, error %d\n", names[n], s, found, dlerror() != NULL);
        }
    printf("usable: %d\n", cuInit && cuInit(0) == 0);
}
