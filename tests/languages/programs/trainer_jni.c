/* The native method of Trainer.java. It uses neither of the two arguments that JNI adds. */
#include <cuda_runtime_api.h>

void Java_demo_Trainer_load_1weights(void *environment, void *type, int size)
{
    (void)environment, (void)type;
    void *weights;
    cudaMalloc(&weights, (size_t)size); // leaks
}
