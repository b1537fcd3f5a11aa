#include "analysis/purpose/uses.h"

#include "analysis/holders/python_source.h"
#include "analysis/purpose/models.h"
#include "analysis/purpose/nesting.h"
#include "analysis/purpose/purpose.h"
#include "analysis/purpose/words.h"

#include <string.h>

/* A slice takes only some entries, and a sum of their sizes reads none. */
static bool takes_each_entry(const char *line, const char *list)
{
    const char *items = strstr(line, " in ");
    const char *name = items ? find_word(line, items, list) : NULL;
    return name && find_word(line, line, "for") && !strchr("[.", name[strlen(list)]) &&
           !has_word(line, WORDS("len", "numel", "nelement", "nbytes", "size"));
}

/* It reads up or down from the frame's line, as far as the next function. */
static bool takes_each_entry_near(struct accounting *accounting, const struct frame *frame,
                                  const char *list, int step)
{
    const int reach = 200; /* lines */
    for (int i = 0; i < reach; i++) {
        const char *text = line_of(accounting, frame, frame->line + (uint32_t)(i * step)) ?: "";
        if (starts_with_word(past_blanks(text), "def"))
            break;
        if (takes_each_entry(text, list))
            return true;
    }
    return false;
}

bool is_gone_through(struct accounting *accounting, const struct trace *trace, const char *list)
{
    EACH (frame, trace->stack) {
        const char *source = (*frame)->source, *call = strstr(source ?: "", ".append(");
        /* A function may know the list by another name than the caller that it returns it to. */
        const char *name =
            call ? accounting_printf(accounting, "%.*s", (int)(call - source), source) : list;
        if (source && (takes_each_entry_near(accounting, *frame, name, 1) ||
                       takes_each_entry_near(accounting, *frame, name, -1)))
            return true;
    }
    return false;
}

bool is_kv_cache(struct accounting *accounting, const struct account *account)
{
    const struct rec_account_history *own = &account->record->history;
    /* A pool rounds sizes up, so a small cache may take a few tokens to get larger. */
    if (own->enlargements > MOST_TENSORS ||
        account->record->allocated.count > 4 * own->enlargements * own->most_count)
        return false;
    EACH (frame, account->trace->stack)
        if ((*frame)->python)
            return own->refill_serial && is_inside_model(account) &&
                   has_word(line_of(accounting, *frame, (*frame)->line),
                            WORDS("kv", "past", "key", "value", "k", "v"));
    return false;
}
