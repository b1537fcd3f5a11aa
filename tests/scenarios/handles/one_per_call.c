// Each step makes a handle of every kind and destroys none.
// link: driver
#include "handles.h"

static void step(const struct cudaResourceDesc *image)
{
    cudaStream_t stream;
    cudaEvent_t event;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CUmodule module;
    CUlibrary library;
    OK(cudaStreamCreate(&stream)); // expect: growth resource=stream count=30 per_iteration.count=1
    OK(cudaEventCreate(&event));   // expect: growth resource=event count=30
    // expect: growth resource=texture count=30
    OK(cudaCreateTextureObject(&texture, image, &sampling, NULL));
    OK(cudaCreateSurfaceObject(&surface, image)); // expect: growth resource=surface count=30
    OK(cuModuleLoadData(&module, code));          // expect: growth resource=module count=30
    // expect: growth resource=library count=30
    OK(cuLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaStreamEndCapture(stream, &graph));  // expect: growth resource=graph count=30
    OK(cudaGraphInstantiate(&exec, graph, 0)); // expect: growth resource=graph-exec count=30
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
