// Each device numbers its textures from 1. Destroying the second device's leaves the first's.
// env: CUDASIM_DEVICES=2
// simulator-only: needs two devices
#include "handles.h"

int main(void)
{
    cudaTextureObject_t kept, destroyed;
    struct cudaResourceDesc first = make_image();
    // expect: retained resource=texture device=0 count=1
    OK(cudaCreateTextureObject(&kept, &first, &sampling, NULL));
    OK(cudaSetDevice(1));
    struct cudaResourceDesc second = make_image();
    OK(cudaCreateTextureObject(&destroyed, &second, &sampling, NULL));
    ANSWERS(destroyed, kept);
    OK(cudaDestroyTextureObject(destroyed));
    OK(cudaFreeArray(first.res.array.array));
    OK(cudaFreeArray(second.res.array.array));
}
