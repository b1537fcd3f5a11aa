#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    judge_with_file(OPT_suppressions, data, size);
    return 0;
}
