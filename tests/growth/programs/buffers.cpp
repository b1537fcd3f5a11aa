// Programs whose only buffers come from one class. The argument names the one to run.
#include <cuda_runtime_api.h>

#include <deque>
#include <map>
#include <random>
#include <string>
#include <vector>

struct Buffer {
    void *data = nullptr;
    size_t size = 0;
    Buffer() = default;
    explicit Buffer(size_t bytes) : size(bytes)
    {
        cudaMalloc(&data, size);
    }
    Buffer(Buffer &&other) noexcept : data(other.data), size(other.size)
    {
        other.data = nullptr;
    }
    Buffer &operator=(Buffer &&other) noexcept
    {
        std::swap(data, other.data);
        std::swap(size, other.size);
        return *this;
    }
    ~Buffer()
    {
        cudaFree(data);
    }
};

static size_t between(size_t low, size_t high)
{
    static std::mt19937 random(1);
    return low + random() % (high - low + 1);
}

static void use(const Buffer &buffer)
{
    cudaMemset(buffer.data, 0, 16);
}

static void fetch(const Buffer &buffer)
{
    char result[8];
    cudaMemcpy(result, buffer.data, sizeof result, cudaMemcpyDeviceToHost);
}

// A queue takes in more than it gives out.
static void backlog()
{
    std::deque<Buffer> queue;
    for (int step = 0; step < 600; step++) {
        for (size_t k = between(0, 5); k; k--)
            queue.emplace_back(between(1000, 90000));
        for (int k = 0; k < 2 && !queue.empty(); k++) {
            fetch(queue.front());
            queue.pop_front();
        }
    }
}

// A log gets half as large again whenever it is full.
static void enlarged_log()
{
    Buffer log(65536);
    size_t used = 0;
    for (int step = 0; step < 800; step++) {
        Buffer in(between(1000, 9000));
        used += in.size;
        if (used > log.size)
            log = Buffer(log.size * 3 / 2);
        fetch(in);
    }
}

// emplace_back reaches the constructor by two ways, and each has some of the epochs.
static void one_each_epoch()
{
    std::vector<Buffer> kept;
    for (int epoch = 0; epoch < 12; epoch++) {
        for (int i = 0; i < 30; i++) {
            Buffer x(between(1000, 5000));
            use(x);
        }
        kept.emplace_back(200000);
    }
}

// A trim removes less than was added since the last.
static void trimmed_too_little()
{
    std::deque<Buffer> cache;
    for (int step = 1; step <= 900; step++) {
        cache.emplace_back(between(2000, 40000));
        use(cache.back());
        if (step % 50 == 0)
            for (int k = 0; k < 40; k++)
                cache.pop_front();
    }
}

// Batches differ in length, and each leaves one buffer.
static void one_of_each_batch()
{
    std::vector<Buffer> lost;
    for (int step = 0; step < 60; step++) {
        std::vector<Buffer> batch;
        for (size_t i = between(4, 30); i; i--)
            batch.emplace_back(between(1000, 9000));
        fetch(batch[0]);
        lost.push_back(std::move(batch.back()));
    }
}

// Tiles are loaded on first use.
static void lazy_tiles()
{
    std::vector<Buffer> tiles(300);
    for (int step = 0; step < 4000; step++) {
        Buffer &tile = tiles[between(0, 299)];
        if (!tile.data)
            tile = Buffer(90000);
        fetch(tile);
    }
}

// A ring fills and then replaces its oldest buffer.
static void ring()
{
    std::vector<Buffer> ring(120);
    for (int step = 0; step < 400; step++) {
        ring[step % 120] = Buffer(between(1000, 90000));
        fetch(ring[step % 120]);
    }
}

// A data set is loaded and then used.
static void load_then_serve()
{
    std::vector<Buffer> data;
    for (int i = 0; i < 120; i++) {
        Buffer stage(20000);
        data.emplace_back(between(9000, 20000));
        cudaDeviceSynchronize();
    }
    for (int query = 0; query < 300; query++) {
        Buffer x(999);
        fetch(x);
    }
}

int main(int, char **arguments)
{
    const std::map<std::string, void (*)()> programs = {
        {"backlog", backlog},
        {"enlarged_log", enlarged_log},
        {"one_each_epoch", one_each_epoch},
        {"trimmed_too_little", trimmed_too_little},
        {"one_of_each_batch", one_of_each_batch},
        {"lazy_tiles", lazy_tiles},
        {"ring", ring},
        {"load_then_serve", load_then_serve},
    };
    programs.at(arguments[1])();
}
