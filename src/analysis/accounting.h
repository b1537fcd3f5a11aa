/* One recording's accounts as analysis sees them: with symbols, blame and the kind of what they
 * leave unfreed. It lasts as long as one call of analysis_add. */
#ifndef CMT_ACCOUNTING_H
#define CMT_ACCOUNTING_H

#include "analysis/blame/blame.h"
#include "analysis/holders/python_source.h"
#include "analysis/map.h"
#include "common/options/options.h"
#include "recording/reader.h"
#include "report/notice.h"

struct account {
    const struct rec_account *record;
    /* In the report's arena. Equal calls share one trace in all recordings, so compare pointers;
     * the same goes for frames. All that one call of a library's create function allocates has
     * one trace. */
    const struct trace *trace;
    const char *pool;       /* of a pool block; in the report's arena */
    enum kind kind;         /* of what is unfreed, growth aside: leak, retained or live */
    const char *reason;     /* why it is retained at exit, or null if it would leak */
    bool kept;              /* in a keep scope */
    bool has_open_scope;    /* in a keep scope that never ended, and so not kept */
    bool is_segment;        /* of a pool, */
    bool is_opaque;         /* whose blocks are not seen */
    bool is_library;        /* made by an NVIDIA library or a framework for itself */
    bool is_created;        /* made by a library's create function that the user's code called */
    bool is_left_by_create; /* made by such a function, but not ended by its destroy function */
    bool is_workspace;      /* a library's, for one stream or thread; it counts as kept */
    /* The first account of the same finding, which may be this one. Accounts share a finding when
     * they differ only in the driver's call, or inside one create function. */
    struct account *leader;
    /* Live and lost blocks that are selected and that no other finding answers for. */
    struct rec_amount unfreed;
    /* Set by iterations_judge, on leaders only, in the report's arena. The account then has a
     * finding even if nothing is unfreed, of kind growth unless it leaks or is kept. */
    struct growth *growth;
    bool is_rise_explained; /* by other evidence than its shape */
    /* What the holders of its blocks show, if anything. Both are set before growth is judged. */
    const char *bounded_by; /* "a deque with maxlen=100" */
    const char *wasted_by;  /* "a reference cycle" */
    bool is_of_one_step;    /* All of it belongs to one model in one step. */
    /* Set by find_set_up. */
    bool may_be_set_up;      /* Its loop may only have gone through one model or one collection. */
    bool is_read_whole;      /* The source goes through the list that holds its blocks. */
    bool may_be_read_back;   /* The same, or that list is a result that is handed on. */
    bool is_kv_cache;        /* of one sequence */
    bool is_in_unused_graph; /* That graph is of many passes, and backward() never used it. */
    bool awaits_backward; /* A graph holds it, and backward() follows the loop that builds that. */
    uint64_t blocks_in_entry; /* of the one container that holds them all, or 0 */

    const struct known_section *advice; /* of the pool or framework that made it, or null */
    const char *segment_name;           /* the pool that it is a segment of, */
    uint32_t segment_of;                /* and its record, if its blocks are seen */
    uint64_t handed_out;                /* the bytes of live pool blocks in these segments */
    bool is_users;      /* the user's own code asked CUDA or a create function for it */
    bool defers_free;   /* a pool's event, of which a freed block needs one for a while */
    bool is_doubtful;   /* the library that made it could not be read */
    bool fills_cache;   /* by a create function that also keeps some for itself */
    bool any_unfreed;   /* in it or in those that it leads, excused or not */
    bool growth_joined; /* its growth is in its finding */
    uint64_t refused;   /* unfreed blocks whose free CUDA refused */
    LIST(struct listed_block) blocks; /* of a leader, with --blocks; in the scratch arena */
};

struct accounting {
    const struct recording *recording;
    const struct options *options;
    struct report *report;
    struct process *process; /* the report's last; all but its history and balances is filled */
    size_t process_index;
    LIST(struct account) accounts;   /* indexed like the recording's; item 0 is zeroed */
    struct arena scratch;            /* freed with the accounting */
    struct map nestings;             /* by frame; likewise */
    struct map scripts;              /* the statements of each source; likewise */
    struct keep_search *keep_search; /* what keep_line_find has read; likewise */
    struct resolver *resolver;
    struct findings *findings;
};

/* Fills the accounts, all but what is unfreed and what grows. */
void accounting_read_accounts(struct accounting *accounting);
/* Of amounts that are indexed like the accounts, moves each to its leader. */
void sum_into_leaders(const struct accounting *accounting, struct rec_amount *amounts);

/* Text of the recording, in the report's arena; null for none. */
const char *accounting_text(struct accounting *accounting, uint32_t text);
/* Text made for the report, in its arena. Equal texts are one, so compare pointers. */
__attribute__((format(printf, 2, 3))) const char *accounting_printf(struct accounting *accounting,
                                                                    const char *format, ...);

/* Of a Python file of the user's; empty for any other. Each file is split only once. */
statements accounting_statements(struct accounting *accounting, const char *path);

/* The trace of any call in the recording. `call` is the hooked function's name, as text. */
const struct trace *accounting_trace(struct accounting *accounting, struct rec_where where,
                                     uint32_t call);
struct blame accounting_blame(struct accounting *accounting, struct rec_where where, uint32_t call);

static inline void add_amount(struct rec_amount *sum, struct rec_amount more)
{
    sum->count += more.count;
    sum->bytes += more.bytes;
}

/* Every account but the empty first one. */
#define EACH_ACCOUNT(account, accounting)  \
    EACH (account, (accounting)->accounts) \
        if (!(account)->trace) {           \
        } else

/* The process failed after the simulator refused a call, so what it left is not judged a leak. */
bool accounting_gave_up(const struct accounting *accounting);

#endif
