/* One recording's accounts as analysis sees them: with symbols, blame and the kind of what they
 * leave unfreed. The books last as long as one call of analysis_add. */
#ifndef CMT_BOOKS_H
#define CMT_BOOKS_H

#include "common/options.h"
#include "recording/reader.h"
#include "report/report.h"

struct account {
    const struct rec_account *record;
    /* In the report's arena. Equal calls share one trace in all recordings, so compare pointers;
     * the same goes for frames. All that one call of a library's create function allocates has
     * one trace. */
    const struct trace *trace;
    const char *pool;   /* of a pool block; in the report's arena */
    enum kind kind;     /* of what is unfreed, growth aside: leak, retained or live */
    const char *reason; /* why it is retained at exit, or null if it would leak */
    bool kept;          /* in a keep scope */
    bool is_segment;    /* of a pool, */
    bool is_opaque;     /* whose blocks are not seen */
    bool is_library;    /* made by an NVIDIA library or a framework for itself */
    bool is_created;    /* made by a library's create function that the user's code called */
    /* The first account of the same finding, which may be this one. Accounts share a finding when
     * they differ only in the driver's call, or inside one create function. */
    struct account *leader;
    /* Live and lost blocks that are selected and that no other finding answers for. */
    struct rec_amount unfreed;
    /* Set by trends_add, on leaders only, in the report's arena. The account then has a finding
     * even if nothing is unfreed, of kind growth unless it is a leak or is kept. */
    struct growth *growth;
};

struct books {
    const struct recording *recording;
    const struct options *options;
    struct report *report;
    struct process *process; /* the report's last; all but its trends and balances is filled */
    size_t process_index;
    LIST(struct account) accounts; /* indexed like the recording's; item 0 is zeroed */
    struct arena scratch;          /* freed with the books */
    struct resolver *resolver;
};

/* The trace of any call in the recording. `call` is the hooked function's name, as text. */
const struct trace *books_trace(struct books *books, struct rec_where where, uint32_t call);

/* Adds a notice unless the report has one with the same words. */
__attribute__((format(printf, 3, 4))) void add_notice(struct report *report, enum notice_kind kind,
                                                      const char *format, ...);

#endif
