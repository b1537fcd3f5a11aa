/* Sizes, durations and counts, as people type and read them. */
#ifndef CMT_UNITS_H
#define CMT_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_SECOND UINT64_C(1000000000)

/* 4096, 64M, "64 MiB", 1.5gb. Every unit is a power of 1024, as in nvidia-smi. */
bool parse_size(const char *text, uint64_t *bytes);
/* 90, 500ms, 10m, "1.5 h", 1h30m, 7d. A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *nanoseconds);
bool parse_count(const char *text, uint64_t *count);

/* Returned by value, so that format_size(n).text can be an argument of printf. */
struct quantity {
    char text[32];
};

struct quantity format_size(uint64_t bytes);           /* 512 B, 4 KiB, 5.7 MiB */
struct quantity format_duration(uint64_t nanoseconds); /* 120 ms, 3.5 s, 12 min, 1.5 h */

#endif
