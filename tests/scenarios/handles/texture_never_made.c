// CUDA reports success for the end of any texture or surface, whether or not it exists.
#include "handles.h"

int main(void)
{
    cudaTextureObject_t texture;
    struct cudaResourceDesc image = make_image();
    OK(cudaCreateTextureObject(&texture, &image, &sampling, NULL));
    OK(cudaDestroyTextureObject(0));
    OK(cudaDestroyTextureObject(texture + 50)); // expect: invalid-free resource=texture
    OK(cudaDestroySurfaceObject(77));           // expect: invalid-free resource=surface
    OK(cudaDestroyTextureObject(texture));
    OK(cudaDestroyTextureObject(texture)); // expect: double-free resource=texture
    OK(cudaFreeArray(image.res.array.array));
}
