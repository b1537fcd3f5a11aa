// Uses cuBLAS, cuBLASLt, cuDNN, cuFFT and cuRAND, and prints the answers that need no kernel. With
// an argument, it leaves one handle of each library undestroyed.
#include <cstdio>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand.h>

#define SHOW(expression) printf("%s = %lld\n", #expression, (long long)(expression))

static bool forgets;
static float *data;
static const float one = 1;

static void blas()
{
    const float numbers[] = {1, 2, 3, 4, 5, 6};
    float back[6] = {}, norm = -1;
    cublasHandle_t handle;
    cublasMath_t mode;
    SHOW(cublasCreate(&handle));
    SHOW(cublasSetMatrix(2, 2, sizeof(float), numbers, 3, data, 2));
    SHOW(cublasGetVector(4, sizeof(float), data, 1, back, 1));
    printf("%g %g %g %g\n", back[0], back[1], back[2], back[3]);
    SHOW(cublasSetMathMode(handle, CUBLAS_PEDANTIC_MATH));
    SHOW(cublasGetMathMode(handle, &mode));
    SHOW(mode);
    SHOW(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, data, 2, data, 2, &one,
                     data + 4, 2));
    SHOW(cublasSnrm2(handle, 4, data, 1, &norm));
    SHOW(norm >= 0);
    SHOW(cublasSnrm2(nullptr, 4, data, 1, &norm));
    SHOW(forgets ? 0 : cublasDestroy(handle));
}

static void blas_lt()
{
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t square;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t best;
    int count = 0;
    SHOW(cublasLtCreate(&handle));
    cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, 16, 16, 16);
    cublasLtMatmulPreferenceCreate(&preference);
    SHOW(cublasLtMatmulAlgoGetHeuristic(handle, product, square, square, square, square, preference,
                                        1, &best, &count));
    SHOW(count);
    SHOW(cublasLtMatmul(handle, product, &one, data, square, data, square, &one, data + 256, square,
                        data + 256, square, &best.algo, nullptr, 0, nullptr));
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatrixLayoutDestroy(square);
    cublasLtMatmulDescDestroy(product);
    SHOW(cublasLtDestroy(handle));
}

static void convolution(cudnnHandle_t handle)
{
    cudnnTensorDescriptor_t input, output;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t window;
    cudnnDataType_t type;
    int n, c, h, w, steps[4];
    size_t size;
    cudnnCreateTensorDescriptor(&input);
    cudnnCreateTensorDescriptor(&output);
    cudnnCreateFilterDescriptor(&filter);
    cudnnCreateConvolutionDescriptor(&window);
    cudnnSetTensor4dDescriptor(input, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 2, 3, 17, 20);
    cudnnGetTensor4dDescriptor(input, &type, &n, &c, &h, &w, steps, steps + 1, steps + 2,
                               steps + 3);
    cudnnGetTensorSizeInBytes(input, &size);
    printf("%zu bytes, steps %d %d %d %d\n", size, steps[0], steps[1], steps[2], steps[3]);
    cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, 8, 3, 3, 5);
    cudnnSetConvolution2dDescriptor(window, 1, 0, 2, 1, 1, 2, CUDNN_CROSS_CORRELATION,
                                    CUDNN_DATA_FLOAT);
    SHOW(cudnnGetConvolution2dForwardOutputDim(window, input, filter, &n, &c, &h, &w));
    printf("%d %d %d %d\n", n, c, h, w);
    cudnnSetTensor4dDescriptor(output, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, n, c, h, w);
    cudnnConvolutionFwdAlgoPerf_t best;
    int count = 0;
    SHOW(cudnnGetConvolutionForwardAlgorithm_v7(handle, input, filter, window, output, 1, &count,
                                                &best));
    SHOW(count);
    SHOW(best.status);
    cudnnDestroyConvolutionDescriptor(window);
    cudnnDestroyFilterDescriptor(filter);
    cudnnDestroyTensorDescriptor(output);
    cudnnDestroyTensorDescriptor(input);
}

static void recurrent(cudnnHandle_t handle, cudnnRNNMode_t cell, cudnnDirectionMode_t directions,
                      int outputs)
{
    const int lengths[] = {7, 7, 7, 7};
    cudnnDropoutDescriptor_t dropout;
    cudnnRNNDescriptor_t network;
    cudnnRNNDataDescriptor_t sequences;
    cudnnTensorDescriptor_t shape;
    size_t weights, work, reserve;
    void *matrix, *bias;
    cudnnCreateDropoutDescriptor(&dropout);
    cudnnCreateRNNDescriptor(&network);
    cudnnCreateRNNDataDescriptor(&sequences);
    cudnnCreateTensorDescriptor(&shape);
    cudnnSetDropoutDescriptor(dropout, handle, 0, nullptr, 0, 0);
    cudnnSetRNNDescriptor_v8(network, CUDNN_RNN_ALGO_STANDARD, cell, CUDNN_RNN_DOUBLE_BIAS,
                             directions, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT,
                             CUDNN_DEFAULT_MATH, 24, 40, outputs, 3, dropout, 0);
    cudnnSetRNNDataDescriptor(sequences, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                              7, 4, 24, lengths, nullptr);
    cudnnGetRNNWeightSpaceSize(handle, network, &weights);
    cudnnGetRNNTempSpaceSizes(handle, network, CUDNN_FWD_MODE_TRAINING, sequences, &work, &reserve);
    cudnnGetRNNWeightParams(handle, network, 2, weights, data, 1, shape, &matrix, shape, &bias);
    printf("weights %zu, reserve %zu, a matrix at %td, its bias at %td\n", weights, reserve,
           static_cast<float *>(matrix) - data, static_cast<float *>(bias) - data);
    cudnnDestroyTensorDescriptor(shape);
    cudnnDestroyRNNDataDescriptor(sequences);
    cudnnDestroyRNNDescriptor(network);
    cudnnDestroyDropoutDescriptor(dropout);
}

static void dnn()
{
    cudnnHandle_t handle;
    SHOW(cudnnCreate(&handle));
    convolution(handle);
    recurrent(handle, CUDNN_LSTM, CUDNN_BIDIRECTIONAL, 40);
    recurrent(handle, CUDNN_LSTM, CUDNN_UNIDIRECTIONAL, 16);
    recurrent(handle, CUDNN_GRU, CUDNN_UNIDIRECTIONAL, 40);
    recurrent(handle, CUDNN_RNN_TANH, CUDNN_BIDIRECTIONAL, 40);
    SHOW(forgets ? 0 : cudnnDestroy(handle));
}

static void fft()
{
    auto *signal = reinterpret_cast<cufftComplex *>(data);
    cufftHandle plan, other;
    size_t size;
    SHOW(cufftPlan1d(&plan, 65536, CUFFT_C2C, 2));
    SHOW(cufftGetSize(plan, &size));
    SHOW(size);
    SHOW(cufftExecC2C(plan, signal, signal, CUFFT_FORWARD));
    SHOW(cufftPlan2d(&other, 64, 64, CUFFT_R2C));
    SHOW(cufftGetSize(other, &size));
    SHOW(size);
    SHOW(cufftDestroy(other));
    SHOW(cufftDestroy(other));
    SHOW(forgets ? 0 : cufftDestroy(plan));
}

static void random_numbers()
{
    curandGenerator_t generator;
    SHOW(curandCreateGenerator(&generator, CURAND_RNG_QUASI_SOBOL32));
    SHOW(curandGenerateUniform(generator, data, 1024));
    SHOW(forgets ? 0 : curandDestroyGenerator(generator));
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandGenerateNormal(generator, data, 1024, 0, 1);
    if (!forgets)
        curandDestroyGenerator(generator);
}

int main(int argc, char **)
{
    forgets = argc > 1;
    cudaMalloc(&data, 4 << 20);
    blas();
    blas_lt();
    dnn();
    fft();
    random_numbers();
    return cudaFree(data);
}
