// Keeps a state buffer for each chat session and sweeps out idle sessions every 25 ticks. One
// session at most starts in a tick and none stays longer than 100, so the table is bounded.
#include <cuda_runtime.h>

#include <map>
#include <random>

struct Session {
    void *state;
    int expires;
};

static void sweep(std::map<int, Session> &table, int now)
{
    for (auto it = table.begin(); it != table.end();) {
        if (it->second.expires <= now) {
            cudaFree(it->second.state);
            it = table.erase(it);
        } else {
            ++it;
        }
    }
}

int main()
{
    const int ticks = 1200;
    std::mt19937 rng(314);
    std::uniform_int_distribution<int> lifetime(10, 75);
    std::map<int, Session> table;
    for (int now = 0; now < ticks; ++now) {
        if (rng() % 10 < 6) {
            const size_t bytes = (1 + rng() % 8) * 32768;
            Session session{nullptr, now + lifetime(rng)};
            if (cudaMalloc(&session.state, bytes) != cudaSuccess)
                return 1;
            cudaMemset(session.state, 0, bytes);
            table.emplace(now, session);
        }
        if (now % 25 == 24)
            sweep(table, now);
    }
    sweep(table, ticks + 100);
    return 0;
}
