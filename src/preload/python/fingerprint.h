/* A hash of places in a Python program, wide enough to stand for them. */
#ifndef CMT_PYTHON_FINGERPRINT_H
#define CMT_PYTHON_FINGERPRINT_H

#include <stdint.h>

struct fingerprint {
    uint64_t low, high;
};

static inline uint64_t fingerprint_fold(uint64_t a, uint64_t b)
{
    return (a * b) ^ (uint64_t)((unsigned __int128)a * b >> 64);
}

static inline struct fingerprint fingerprint_mix(struct fingerprint print, uint64_t a, uint64_t b)
{
    return (struct fingerprint){fingerprint_fold(print.low ^ a, b ^ 0x9e3779b97f4a7c15),
                                fingerprint_fold(print.high ^ b, a ^ 0xc2b2ae3d27d4eb4f)};
}

#endif
