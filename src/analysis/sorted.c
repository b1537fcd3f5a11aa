#include "analysis/sorted.h"

#include "common/util.h"

#include "common/arena.h"

#include <stdlib.h>
#include <string.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

static uint64_t key_at(const void *items, size_t index, size_t size)
{
    return *(const uint64_t *)((const char *)items + index * size);
}

static int by_key(const void *left, const void *right)
{
    uint64_t a = key_at(left, 0, 0), b = key_at(right, 0, 0);
    return COMPARE(a, b);
}

static void sort_by_digit(char *to, const char *from, size_t count, size_t size, int shift)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(key_at(from, i, size) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        memcpy(to + size * starts[(key_at(from, i, size) >> shift) % DIGITS]++, from + size * i,
               size);
}

/* By radix, since qsort on a framework's million symbols would be most of a report's time. */
void sort_by_key(void *items, size_t count, size_t size)
{
    if (count < DIGITS) {
        if (count > 1)
            qsort(items, count, size, by_key);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= key_at(items, i, size) ^ key_at(items, 0, size);
    char *spare = calloc(count, size), *from = items, *to = spare;
    if (!spare)
        out_of_memory();
    for (int shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        sort_by_digit(to, from, count, size, shift);
        char *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * size);
    free(spare);
}

void *last_at_most(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (key_at(items, middle, size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (char *)items + (low - 1) * size : NULL;
}
