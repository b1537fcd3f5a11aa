// An early return skips the end of a keep scope, which would then hide all later leaks.
// says: a keep scope was still open
#include "check.h"
#include <cuda_runtime_api.h>
#include <cumemtrace.h>

#include <pthread.h>

static void *load_table(void *ends_scope)
{
    void *table;
    cumemtrace_keep_begin();
    // expect: retained bytes=100 kept=true
    // expect: leak bytes=200 notes.0~"never ended"
    OK(cudaMalloc(&table, ends_scope ? 100 : 200));
    if (ends_scope)
        cumemtrace_keep_end();
    return table;
}

int main(void)
{
    pthread_t thread;
    void *forgotten;
    load_table(NULL);
    pthread_create(&thread, NULL, load_table, &forgotten);
    pthread_join(thread, NULL);
    OK(cudaMalloc(&forgotten, 300)); // expect: leak bytes=300
}
