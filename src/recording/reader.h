/* Reads a recording, live or finished, into checked private tables. */
#ifndef CMT_READER_H
#define CMT_READER_H

#include "common/error.h"
#include "common/util.h"
#include "recording/format.h"
#include "recording/identity.h"

#define REC_TABLE_FIELD(id, field, type) LIST(type) field;

/* Every table has its empty record 0, totals has record 1, and every index, text offset and enum in
 * the records of format.h is in range. A reference that was not is none. The records of
 * history_format.h are whole but not checked. */
struct recording {
    char *path;
    struct rec_header header;
    enum process_state state;
    uint64_t now;    /* the time of the ending, the dump or this reading; else the last one seen */
    uint64_t damage; /* references that were out of range in a file that should have had none */
    REC_TABLES(REC_TABLE_FIELD)
};

bool recording_open(struct recording *recording, const char *path, struct error *error);
/* From bytes that are aligned to 8; `path` names them in messages. */
bool recording_parse(struct recording *recording, const char *path, const void *bytes, size_t size,
                     struct error *error);
void recording_close(struct recording *recording);

/* Only the header and the state, which is cheap: for choosing among files. */
bool recording_peek(const char *path, struct rec_header *header, enum process_state *state,
                    struct error *error);

/* Reads only the totals and each account, which is cheap. Their references are not checked. False
 * unless the process still runs. */
typedef void account_visitor(void *argument, size_t index, const struct rec_account *account);
bool recording_visit_accounts(const char *path, struct rec_totals *totals, account_visitor *visit,
                              void *argument);

/* Never null: "" for none. */
static inline const char *recording_text(const struct recording *recording, uint32_t offset)
{
    return recording->text.items + (offset < recording->text.count ? offset : 0);
}

static inline const struct rec_totals *recording_totals(const struct recording *recording)
{
    return &recording->totals.items[1];
}

#endif
