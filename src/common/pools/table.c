#include "common/pools/table.h"

#include "common/text.h"

#include <fnmatch.h>

#define POOL_ROW(id, ...) {__VA_ARGS__},
const struct pool_row pool_rows[] = {POOL_TABLE(POOL_ROW)};

bool pool_is_in_file(enum known_pool pool, const char *path)
{
    return path && fnmatch(base_name(pool_rows[pool].file), base_name(path), 0) == 0;
}
