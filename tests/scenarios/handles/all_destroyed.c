// Each step makes a handle of every kind and destroys them all.
// link: driver
// flags: -DCUDA_API_PER_THREAD_DEFAULT_STREAM
#include "handles.h"

static void step(const struct cudaResourceDesc *image)
{
    cudaStream_t stream;
    cudaEvent_t event;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaGraph_t graph, clone;
    cudaGraphExec_t exec;
    CUmodule module;
    CUlibrary library;
    OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1));
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(cudaCreateTextureObject(&texture, image, &sampling, NULL));
    OK(cudaCreateSurfaceObject(&surface, image));
    OK(cuModuleLoadDataEx(&module, code, 0, NULL, NULL));
    OK(cuLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0));
    OK(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    OK(cudaStreamEndCapture(0, &graph));
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphInstantiateWithParams(&exec, clone, &(cudaGraphInstantiateParams){0}));

    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(clone));
    OK(cudaGraphDestroy(graph));
    OK(cuLibraryUnload(library));
    OK(cuModuleUnload(module));
    OK(cudaDestroySurfaceObject(surface));
    OK(cudaDestroyTextureObject(texture));
    OK(cudaEventDestroy(event));
    OK(cudaStreamDestroy(stream));
}

int main(void)
{
    struct cudaResourceDesc image = make_image();
    for (int i = 0; i < 30; i++) {
        step(&image);
        cumemtrace_mark("step");
    }
    OK(cudaFreeArray(image.res.array.array));
}
