// The functions of PyTorch that the tracer stands in for, declared as PyTorch declares them, under
// a toy allocator and autograd engine. tests/gpu has the real thing.
#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <thread>

static std::atomic<int> reports;

namespace c10
{
struct Device {
    int8_t type, index;
};

void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device)
{
    reports++;
}

void reportOutOfMemoryToProfiler(int64_t, size_t, size_t, Device)
{
    reports++;
}
} // namespace c10

namespace torch::autograd
{
struct Node;
struct GraphTask {
    char before[200], exec_info[56];
    bool is_prepared;
};
struct Engine {
    void compute_dependencies(Node *, GraphTask &, uint64_t);
};

static thread_local GraphTask *current_task;

void Engine::compute_dependencies(Node *, GraphTask &task, uint64_t)
{
    task.is_prepared = true;
}

const void *get_current_graph_task_exec_info()
{
    return current_task ? current_task->exec_info : nullptr;
}
} // namespace torch::autograd

extern "C" void empty(int size, int device_type)
{
    constexpr int capacity = 1 << 20;
    static char *segment = [] {
        void *memory;
        cudaMalloc(&memory, capacity);
        return static_cast<char *>(memory);
    }();
    static std::atomic<int> used;
    c10::Device device = {static_cast<int8_t>(device_type), 0};
    if (size > capacity)
        c10::reportOutOfMemoryToProfiler(size, 0, 0, device);
    else
        c10::reportMemoryUsageToProfiler(segment + used.fetch_add(size), size, 0, 0, device);
}

// Another thread calls `hook`, and then allocates with no Python frames of its own.
extern "C" bool backward(int size, void (*hook)())
{
    using namespace torch::autograd;
    GraphTask task = {};
    Engine().compute_dependencies(nullptr, task, 0);
    std::thread([&] {
        current_task = &task;
        hook();
        empty(size, 1);
        current_task = nullptr;
        empty(size + 1, 1);
    }).join();
    return task.is_prepared;
}

extern "C" int reports_seen()
{
    return reports;
}
