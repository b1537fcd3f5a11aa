// A small network that learns y = sin(3x), and leaks its activations in every forward pass.
//
//   nvcc -g trainer.cu -o trainer              add -DFIXED for the version without the leak,
//   cumemtrace run -- ./trainer                and -cudart shared to run on the simulator
//
// Usage: trainer [EPOCHS [PAUSE_MS]]. A pause after each epoch leaves time to look at it live.
// The simulator skips kernels, so the loss is meaningful only on a GPU.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if __has_include(<cumemtrace.h>)
#include <cumemtrace.h>
#else
#define cumemtrace_mark(label)
#endif

#define CHECK(call) check(call, __LINE__)

constexpr int BATCH = 128;
constexpr int WIDTHS[] = {1, 32, 32, 1};
constexpr int LAYERS = 3;
constexpr float LEARNING_RATE = 0.1f;

static void check(cudaError_t status, int line)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "trainer.cu:%d: %s\n", line, cudaGetErrorString(status));
        exit(1);
    }
}

// A layer's weights are a row of `inputs` numbers and a bias for each output. Its output is tanh.
struct Layer {
    int inputs, outputs;
    float *weights;
    float *gradient; // of the loss, with respect to each output before tanh
};

// A block per sample, a thread per output.
__global__ void apply(Layer layer, const float *in, float *out)
{
    const float *row = layer.weights + threadIdx.x * (layer.inputs + 1);
    float sum = row[layer.inputs];
    for (int i = 0; i < layer.inputs; i++)
        sum += row[i] * in[blockIdx.x * layer.inputs + i];
    out[blockIdx.x * layer.outputs + threadIdx.x] = tanhf(sum);
}

// A thread per sample.
__global__ void compare(const float *out, const float *target, float *gradient, float *loss)
{
    float y = out[threadIdx.x], error = y - target[threadIdx.x];
    gradient[threadIdx.x] = error * (1 - y * y) / BATCH;
    atomicAdd(loss, error * error / BATCH);
}

// A block per sample, a thread per input.
__global__ void propagate(Layer layer, const float *in, float *gradient)
{
    float sum = 0;
    for (int o = 0; o < layer.outputs; o++)
        sum += layer.gradient[blockIdx.x * layer.outputs + o] *
               layer.weights[o * (layer.inputs + 1) + threadIdx.x];
    unsigned at = blockIdx.x * layer.inputs + threadIdx.x;
    gradient[at] = sum * (1 - in[at] * in[at]);
}

// A block per output, a thread per weight.
__global__ void descend(Layer layer, const float *in)
{
    float sum = 0;
    for (int s = 0; s < BATCH; s++)
        sum += layer.gradient[s * layer.outputs + blockIdx.x] *
               (threadIdx.x < layer.inputs ? in[s * layer.inputs + threadIdx.x] : 1);
    layer.weights[blockIdx.x * (layer.inputs + 1) + threadIdx.x] -= LEARNING_RATE * sum;
}

template <typename Function> static float *upload(int count, Function value_at)
{
    float *host, *device;
    CHECK(cudaMallocHost(&host, count * sizeof(float)));
    for (int i = 0; i < count; i++)
        host[i] = value_at(i);
    CHECK(cudaMalloc(&device, count * sizeof(float)));
    CHECK(cudaMemcpy(device, host, count * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaFreeHost(host));
    return device;
}

class Net
{
  public:
    Net()
    {
        for (int l = 0; l < LAYERS; l++) {
            int inputs = WIDTHS[l], outputs = WIDTHS[l + 1];
            auto random_weight = [=](int) { return (2 * drand48() - 1) * 1.5 / sqrt(inputs); };
            layers[l] = {inputs, outputs, upload(outputs * (inputs + 1), random_weight), nullptr};
            CHECK(cudaMalloc(&layers[l].gradient, BATCH * outputs * sizeof(float)));
        }
        CHECK(cudaMalloc(&loss, sizeof(float)));
    }

    ~Net()
    {
        for (Layer &layer : layers) {
            CHECK(cudaFree(layer.weights));
            CHECK(cudaFree(layer.gradient));
        }
        CHECK(cudaFree(loss));
    }

    // One step of gradient descent. Returns the loss before it.
    float train(float *x, const float *y)
    {
        forward(x);
        float result = backward(y);
#ifdef FIXED
        for (int l = 1; l <= LAYERS; l++)
            CHECK(cudaFree(activations[l]));
#endif
        return result;
    }

  private:
    void forward(float *x)
    {
        activations[0] = x;
        for (int l = 0; l < LAYERS; l++) {
            CHECK(cudaMalloc(&activations[l + 1], BATCH * layers[l].outputs * sizeof(float)));
            apply<<<BATCH, layers[l].outputs>>>(layers[l], activations[l], activations[l + 1]);
        }
    }

    float backward(const float *y)
    {
        CHECK(cudaMemset(loss, 0, sizeof(float)));
        compare<<<1, BATCH>>>(activations[LAYERS], y, layers[LAYERS - 1].gradient, loss);
        for (int l = LAYERS - 1; l >= 0; l--) {
            const Layer &layer = layers[l];
            if (l > 0)
                propagate<<<BATCH, layer.inputs>>>(layer, activations[l], layers[l - 1].gradient);
            descend<<<layer.outputs, layer.inputs + 1>>>(layer, activations[l]);
        }
        float result;
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpy(&result, loss, sizeof(float), cudaMemcpyDeviceToHost));
        return result;
    }

    Layer layers[LAYERS];
    float *activations[LAYERS + 1];
    float *loss;
};

int main(int argc, char **argv)
{
    long epochs = argc > 1 ? strtol(argv[1], nullptr, 10) : 100;
    long pause_ms = argc > 2 ? strtol(argv[2], nullptr, 10) : 0;
    auto position = [](int i) { return 2.0f * float(i) / BATCH - 1; };
    float *x = upload(BATCH, position);
    float *y = upload(BATCH, [=](int i) { return sinf(3 * position(i)); });

    Net net;
    for (int epoch = 1; epoch <= epochs; epoch++) {
        float loss = net.train(x, y);
        cumemtrace_mark("epoch");
        if (epoch == 1 || epoch % 25 == 0) {
            // The simulator skips kernels, so there the loss stays 0.
            if (loss > 0)
                printf("epoch %d: loss %.4f\n", epoch, loss);
            else
                printf("epoch %d: done\n", epoch);
            fflush(stdout);
        }
        usleep(pause_ms * 1000);
    }
    CHECK(cudaFree(x));
    CHECK(cudaFree(y));
}
