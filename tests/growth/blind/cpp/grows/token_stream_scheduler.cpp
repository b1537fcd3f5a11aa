// Gives each running request a new page of attention state every eighth token. Finished requests
// free their pages, but cancelled ones are parked in a list that is emptied only at shutdown.
#include <cuda_runtime.h>

#include <array>
#include <cstdlib>
#include <random>
#include <vector>

struct Request {
    std::vector<void *> pages;
    unsigned long produced = 0;
    unsigned long wanted = 40;
};

static void decode_token(Request &request)
{
    if (request.produced++ % 8 == 0) {
        void *page = nullptr;
        if (cudaMalloc(&page, 131072) != cudaSuccess)
            std::abort();
        request.pages.push_back(page);
    }
    cudaMemset(request.pages.back(), 1, 1024);
}

static void free_pages(const Request &request)
{
    for (void *page : request.pages)
        cudaFree(page);
}

int main()
{
    std::mt19937 rng(512);
    std::array<Request, 8> running;
    std::vector<Request> cancelled;
    for (int step = 0; step < 1200; ++step) {
        for (Request &request : running) {
            decode_token(request);
            if (request.produced == request.wanted)
                free_pages(request);
            else if (rng() % 400 == 0)
                cancelled.push_back(request); // leaks
            else
                continue;
            request = Request{{}, 0, 16 + rng() % 100};
        }
    }
    for (const Request &request : running)
        free_pages(request);
    for (const Request &request : cancelled)
        free_pages(request);
    return 0;
}
