// A correct cuDNN program is clean with no configuration.
// gpu-only: it uses cuDNN
// link: cudnn
// ignore: retained
#include "check.h"
#include <cuda_runtime_api.h>
#include <cudnn.h>

int main(void)
{
    float *x, *w, *y, one = 1, zero = 0;
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t image;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    OK(cudaMalloc((void **)&x, 1 << 20));
    OK(cudaMalloc((void **)&w, 1 << 20));
    OK(cudaMalloc((void **)&y, 1 << 20));
    OK(cudnnCreate(&handle));
    OK(cudnnCreateTensorDescriptor(&image));
    OK(cudnnCreateFilterDescriptor(&filter));
    OK(cudnnCreateConvolutionDescriptor(&convolution));
    OK(cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 4, 16, 32, 32));
    OK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 16, 16, 3, 3));
    OK(cudnnSetConvolution2dDescriptor(convolution, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                       CUDNN_DATA_FLOAT));
    for (int step = 0; step < 50; step++)
        OK(cudnnConvolutionForward(handle, &one, image, x, filter, w, convolution,
                                   CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, NULL, 0, &zero, image,
                                   y));
    OK(cudaDeviceSynchronize());
    OK(cudnnDestroyConvolutionDescriptor(convolution));
    OK(cudnnDestroyFilterDescriptor(filter));
    OK(cudnnDestroyTensorDescriptor(image));
    OK(cudnnDestroy(handle));
    OK(cudaFree(x));
    OK(cudaFree(w));
    OK(cudaFree(y));
}
