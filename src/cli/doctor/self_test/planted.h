/* The leak that the self-test plants, and that doctor expects to find. */
#ifndef CMT_PLANTED_H
#define CMT_PLANTED_H

#define PLANTED_FUNCTION "plant_leak"
enum {
    PLANTED_BLOCKS = 3,
    PLANTED_SIZE = 4096
};

#endif
