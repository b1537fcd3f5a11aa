/* Says whether --mine or --not-mine covers a path. */
#ifndef CMT_CLAIMS_H
#define CMT_CLAIMS_H

#include "common/arena.h"
#include "common/options/options.h"
#include "common/util.h"

enum claim {
    CLAIM_NONE,
    CLAIM_MINE,
    CLAIM_NOT_MINE
};

struct claimed_path {
    const char *path;
    enum claim claim;
};

typedef LIST(struct claimed_path) claims;

claims claims_read(struct arena *arena, const struct options *options);
/* Returns the claim that reaches furthest into the path. The path may be null. So many of its bytes
 * are the folder that an installer put the file in, or 0. */
enum claim claim_on(claims all, const char *path, int installed_in);

#endif
