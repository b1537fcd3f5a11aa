/* Which frameworks' pools the tracer can see into, among the packages of one Python. */
#include "cli/doctor/checkup.h"

#include "cli/launch/child.h"
#include "common/pools/symbol_file.h"
#include "common/pools/table.h"
#include "common/text.h"

#include <string.h>
#include <unistd.h>

/* It prints a line for each pattern: the first file on Python's path that fits, or nothing. No
 * package is imported, since that would take seconds and might start CUDA. */
static const char finder[] =
    "import glob, os, sys\n"
    "for pattern in sys.argv[1:]:\n"
    "    paths = (os.path.join(glob.escape(folder), pattern) for folder in sys.path if folder)\n"
    "    files = (file for path in paths for file in sorted(glob.glob(path, "
    "recursive=True))[::-1])\n"
    "    print('file:' + next(files, ''))\n";

static bool has_symbol(struct checkup *checkup, const char *path, const char *symbol)
{
    struct symbol_file file;
    if (!symbol_file_open(&file, path)) {
        struct bytes text;
        struct error error;
        return ends_with(path, ".py") && read_file(checkup->arena, path, &text, &error) &&
               strstr(text.data, symbol);
    }
    bool found = symbol_file_find(&file, symbol) != NULL;
    symbol_file_close(&file);
    return found;
}

static void examine_pool(struct checkup *checkup, const struct pool_row *row, const char *path)
{
    if (has_symbol(checkup, path, row->symbol)) {
        diagnose(checkup, HEALTH_OK, "pool", "%s: single buffers are seen, in %s", row->name, path);
        return;
    }
    diagnose(checkup, HEALTH_LIMITED, "pool", "%s: seen only from outside%s, since %s lacks %s",
             row->name,
             row->blindness == BLIND_NEVER ? "" : ", and a run that uses it is incomplete", path,
             row->symbol);
    advise(checkup, row->advice);
}

void examine_pools(struct checkup *checkup, const char *python)
{
    char *words[POOL_COUNT + 4] = {(char *)python, "-c", (char *)finder};
    for (enum known_pool pool = 0; pool < POOL_COUNT; pool++)
        words[3 + pool] = (char *)pool_rows[pool].file;
    struct bytes output;
    if (helper_run(checkup->arena, words, environ, &output) != 0)
        return;
    enum known_pool pool = 0;
    bool has_any = false;
    for (char *rest = output.data, *line; pool < POOL_COUNT && (line = strsep(&rest, "\n"));) {
        if (!starts_with(line, "file:"))
            continue;
        const char *path = line + strlen("file:");
        if (*path)
            examine_pool(checkup, &pool_rows[pool], path);
        has_any |= *path != '\0';
        pool++;
    }
    if (!has_any)
        diagnose(checkup, HEALTH_OK, "pool", "%s has no package with a pool that is known", python);
}
