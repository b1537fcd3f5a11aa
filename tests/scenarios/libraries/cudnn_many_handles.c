// cuDNN leaves modules behind each handle that is destroyed, which the program cannot help.
// link: cudnn
// gpu-only: cuDNN holds NVIDIA's static runtime
// ignore: retained
// ignore: growth failing=false
#include "check.h"
#include <cumemtrace.h>

// Declared here, since cuDNN's headers are not part of the toolkit.
int cudnnCreate(void **handle);
int cudnnDestroy(void *handle);

int main(void)
{
    for (int i = 0; i < 200; i++) {
        void *handle;
        OK(cudnnCreate(&handle));
        OK(cudnnDestroy(handle));
        cumemtrace_mark("call");
    }
}
