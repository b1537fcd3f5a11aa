#include <cuda_runtime_api.h>
#include <map>
#include <mutex>
#include <thread>

struct Server {
    std::mutex mu;
    std::map<int, void *> state;
    void serve(int id)
    {
        void *p;
        cudaMalloc(&p, 40000);
        {
            std::lock_guard<std::mutex> g(mu);
            state[id] = p;
        }
        char message[256] = {};
        for (int m = 0; m < 4; ++m)
            cudaMemcpy(p, message, sizeof message, cudaMemcpyHostToDevice);
        cudaDeviceSynchronize();
    }
    ~Server()
    {
        for (auto &kv : state)
            cudaFree(kv.second);
    }
};

int main()
{
    Server server;
    auto loop = [&](int first) {
        for (int id = first; id < 210; id += 3)
            server.serve(id);
    };
    std::thread a(loop, 0), b(loop, 1), c(loop, 2);
    a.join();
    b.join();
    c.join();
}
