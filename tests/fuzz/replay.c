/* Runs a fuzz target on files, where there is no libFuzzer. */
#include "support.h"

#include "common/files/bytes.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct arena arena = {0};
        struct bytes bytes;
        struct error error;
        if (!read_file(&arena, argv[i], &bytes, &error)) {
            puts(error.message);
            return 1;
        }
        LLVMFuzzerTestOneInput((const uint8_t *)bytes.data, bytes.size);
        arena_free(&arena);
    }
    printf("%d inputs replayed\n", argc - 1);
    return argc < 2;
}
