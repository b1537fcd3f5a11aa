/* cumemtrace_gtest.h: fails each GoogleTest test that leaves CUDA memory behind.
 *
 *     int main(int argc, char **argv)
 *     {
 *         testing::InitGoogleTest(&argc, argv);
 *         cumemtrace::InstallLeakListener();
 *         return RUN_ALL_TESTS();
 *     }
 *
 * Run it as `cumemtrace check -- ./tests`: the listener names the test, and the report the line.
 * With --gtest_repeat=2 the first round is a warm-up, so a cache that is filled once is no leak.
 */
#ifndef CUMEMTRACE_GTEST_H
#define CUMEMTRACE_GTEST_H

#include "cumemtrace.h"

#include <cstdio>
#include <gtest/gtest.h>

namespace cumemtrace
{

class LeakListener : public testing::EmptyTestEventListener
{
  public:
    /* The bytes that the running test may leave. */
    static uint64_t &Allowance()
    {
        static uint64_t bytes;
        return bytes;
    }

  private:
    static cumemtrace_totals Totals()
    {
        cumemtrace_totals totals = cumemtrace_totals();
        totals.size = sizeof totals;
        cumemtrace_get_totals(&totals);
        return totals;
    }

    static void Compare(const char *what, uint64_t bytes_before, uint64_t bytes_after)
    {
        if (bytes_after > bytes_before && bytes_after - bytes_before > Allowance())
            ADD_FAILURE_AT(testing::UnitTest::GetInstance()->current_test_info()->file(),
                           testing::UnitTest::GetInstance()->current_test_info()->line())
                << "cumemtrace: this test left " << bytes_after - bytes_before << " bytes of "
                << what << " unfreed";
    }

    void OnTestIterationStart(const testing::UnitTest &, int round) override
    {
        warming_up_ = round == 0 && testing::GTEST_FLAG(repeat) != 1;
    }

    void OnTestStart(const testing::TestInfo &) override
    {
        Allowance() = 0;
        before_ = Totals();
    }

    /* The fixture is destroyed by now. A test that failed may have returned before its frees. */
    void OnTestEnd(const testing::TestInfo &test) override
    {
        if (warming_up_ || test.result()->Failed())
            return;
        cumemtrace_totals after = Totals();
        Compare("CUDA memory", before_.bytes, after.bytes);
        Compare("a pool's memory", before_.pool_bytes, after.pool_bytes);
    }

    cumemtrace_totals before_ = cumemtrace_totals();
    bool warming_up_ = false;
};

/* Call it after InitGoogleTest. Without the tracer it says so, and returns false. */
inline bool InstallLeakListener()
{
    cumemtrace_totals totals = cumemtrace_totals();
    totals.size = sizeof totals;
    if (!cumemtrace_get_totals(&totals)) {
        std::fputs("cumemtrace: the tracer is not loaded, so no test is checked for leaks\n",
                   stderr);
        return false;
    }
    testing::UnitTest::GetInstance()->listeners().Append(new LeakListener);
    return true;
}

/* Call it inside a test that is meant to leave this many bytes. */
inline void AllowLeak(uint64_t bytes)
{
    LeakListener::Allowance() = bytes;
}

} // namespace cumemtrace

#endif
