// Threads make seeded random calls, good and bad, and keep a model of what the report must say,
// which is printed as lines of "kind resource count bytes".
#include "check.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

namespace
{

enum Way {
    PLAIN,
    MANAGED,
    PINNED,
    ASYNC,
    WAYS
};
const char *const resources[] = {"device", "managed", "pinned", "device"};

struct Block {
    char *address;
    size_t size;
    Way way;
    bool is_excused;
};

// Good calls run side by side. A bad one runs alone, or it could hit another thread's new block.
std::shared_mutex turn;
std::mutex model;
std::vector<Block> live;
std::set<char *> lost; // a second free at such an address cannot be told from a late free of this
std::map<std::string, std::pair<size_t, size_t>> expected;

void expect(const std::string &kind, const Block &block)
{
    std::lock_guard<std::mutex> guard(model);
    auto &amount = expected[kind + " " + resources[block.way]];
    amount.first++;
    amount.second += block.size;
}

Block allocate(std::mt19937 &random)
{
    void *address = nullptr;
    size_t size = 2 + random() % 100000;
    Way way = Way(random() % WAYS);
    OK(way == PLAIN     ? cudaMalloc(&address, size)
       : way == MANAGED ? cudaMallocManaged(&address, size)
       : way == PINNED  ? cudaMallocHost(&address, size)
                        : cudaMallocAsync(&address, size, nullptr));
    return {static_cast<char *>(address), size, way, false};
}

cudaError_t release(const Block &block, size_t offset = 0)
{
    void *address = block.address + offset;
    return block.way == PINNED  ? cudaFreeHost(address)
           : block.way == ASYNC ? cudaFreeAsync(address, nullptr)
                                : cudaFree(address);
}

// Any thread's block.
bool take(std::mt19937 &random, Block &block)
{
    std::lock_guard<std::mutex> guard(model);
    if (live.empty())
        return false;
    std::swap(live[random() % live.size()], live.back());
    block = live.back();
    live.pop_back();
    return true;
}

void keep(const Block &block)
{
    std::lock_guard<std::mutex> guard(model);
    live.push_back(block);
}

void behave(std::mt19937 &random)
{
    std::shared_lock<std::shared_mutex> guard(turn);
    Block block{};
    auto choice = random() % 1000;
    if (choice < 520)
        keep(allocate(random));
    else if (choice < 980 && take(random, block))
        OK(release(block));
    else if (choice < 999)
        cumemtrace_mark("step");
    else
        raise(SIGUSR1);
}

// A finding is one per kind and stack, so each way needs a call of its own to be told apart.
void misuse(const Block &block, cudaError_t (*call)(const Block &, size_t), size_t offset)
{
    if (block.way == PINNED)
        ANSWERS(call(block, offset), cudaErrorInvalidValue);
    else if (block.way == MANAGED)
        ANSWERS(call(block, offset), cudaErrorInvalidValue);
    else
        ANSWERS(call(block, offset), cudaErrorInvalidValue);
}

cudaError_t release_wrongly(const Block &block, size_t)
{
    return block.way == PINNED ? cudaFree(block.address) : cudaFreeHost(block.address);
}

void reset(std::mt19937 &random)
{
    OK(cudaDeviceReset());
    std::vector<Block> before;
    before.swap(live);
    for (const Block &block : before) {
        if (block.way == ASYNC) {
            keep(block);
        } else if (random() % 2) {
            misuse(block, release, 0);
            expect("free-after-teardown", block);
        } else if (!block.is_excused) {
            lost.insert(block.address);
            expect("leak", block);
        }
    }
}

void misbehave(std::mt19937 &random)
{
    std::unique_lock<std::shared_mutex> guard(turn);
    auto choice = random() % 10;
    if (choice == 9)
        return reset(random);
    Block block = allocate(random);
    if (choice < 3) {
        OK(release(block));
        if (lost.count(block.address))
            return;
        misuse(block, release, 0);
        return expect("double-free", block);
    }
    misuse(block, choice < 6 ? release_wrongly : release, 1);
    expect(choice < 6 ? "mismatched-free" : "invalid-free", block);
    block.is_excused = true;
    keep(block);
}

void work(unsigned seed)
{
    std::mt19937 random(seed);
    for (int step = 0; step < 1500; step++)
        (random() % 50 ? behave : misbehave)(random);
}

} // namespace

int main(int, char **argv)
{
    OK(cudaFree(nullptr));
    std::vector<std::thread> threads(6);
    unsigned seed = 100 * static_cast<unsigned>(number_in(argv[1]));
    for (auto &thread : threads)
        thread = std::thread(work, seed++);
    for (auto &thread : threads)
        thread.join();
    size_t live_bytes = 0;
    for (const Block &block : live) {
        live_bytes += block.way == PINNED ? 0 : block.size;
        if (!block.is_excused)
            expect("leak", block);
    }
    printf("%zu\n", live_bytes);
    for (const auto &row : expected)
        printf("%s %zu %zu\n", row.first.c_str(), row.second.first, row.second.second);
}
