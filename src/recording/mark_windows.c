#include "recording/mark_windows.h"

#include "common/util.h"

#include <stdbool.h>
#include <string.h>

void windows_merge(uint32_t *counts, uint64_t *bytes, size_t windows)
{
    size_t half = windows / 2;
    for (size_t i = 0; i < half; i++) {
        counts[i] = MIN(counts[2 * i], counts[2 * i + 1]);
        bytes[i] = MIN(bytes[2 * i], bytes[2 * i + 1]);
    }
    memset(counts + half, 0, half * sizeof *counts);
    memset(bytes + half, 0, half * sizeof *bytes);
}

/* A last window with no neighbour yet must not merge with an empty one. */
static void widen(struct rec_track *track)
{
    size_t last = track->marks ? (size_t)((track->marks - 1) >> track->shift) : 1;
    if (last % 2 == 0 && last < REC_WINDOWS) {
        track->counts[last + 1] = track->counts[last];
        track->bytes[last + 1] = track->bytes[last];
    }
    windows_merge(track->counts, track->bytes, REC_WINDOWS);
    track->shift++;
}

void track_catch_up(struct rec_track *track, const struct rec_series *series, uint64_t since,
                    struct rec_amount live)
{
    while (track->shift < series->shift)
        widen(track);
    uint32_t count = (uint32_t)MIN(live.count, UINT32_MAX);
    for (size_t i = series_last_window(series) + 1; i-- > 0 && series->windows[i].last > since;) {
        bool is_new = series->windows[i].first > since;
        track->counts[i] = is_new ? count : MIN(track->counts[i], count);
        track->bytes[i] = is_new ? live.bytes : MIN(track->bytes[i], live.bytes);
    }
    track->marks = series->marks;
    track->last_count = live.count;
    track->last_bytes = live.bytes;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Also takes in 0.01, 3/100 and (7). */
static size_t length_before_number(const char *label, size_t length)
{
    size_t end = length;
    while (end > 0 && strchr(")] \n", label[end - 1]))
        end--;
    if (end == 0 || !is_digit(label[end - 1]))
        return length;
    while (end > 0 && (is_digit(label[end - 1]) || strchr(" #_-:=./([", label[end - 1])))
        end--;
    return end;
}

void series_name_of(const char *label, char name[REC_SERIES_NAME])
{
    size_t length = label ? length_before_number(label, strlen(label)) : 0;
    if (length == 0) {
        label = "iteration";
        length = strlen(label);
    }
    if (length >= REC_SERIES_NAME) {
        length = REC_SERIES_NAME - 1;
        while (length > 1 && ((unsigned char)label[length] & 0xC0) == 0x80)
            length--; /* not in the middle of a UTF-8 character */
    }
    memcpy(name, label, length);
    name[length] = '\0';
}
