#include "cli/os/draft.h"

FILE *draft_begin(struct draft *draft)
{
    draft->stream = open_memstream(&draft->bytes.data, &draft->bytes.size);
    if (!draft->stream)
        out_of_memory();
    return draft->stream;
}

void draft_end(struct draft *draft)
{
    if (ferror(draft->stream) | fclose(draft->stream))
        out_of_memory();
}
