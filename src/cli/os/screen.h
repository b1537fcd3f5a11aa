/* The whole terminal, for a view that is drawn again and again. It is given back as it was. */
#ifndef CMT_SCREEN_H
#define CMT_SCREEN_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

struct screen {
    bool has_keys;
    struct termios modes_before;
    sigset_t mask_before;
    int signals; /* a signalfd */
};

/* False if stdout is no terminal that can be drawn on. */
bool screen_open(struct screen *screen);
void screen_close(struct screen *screen);

unsigned screen_rows(void);
/* Shows the lines that fit, each cut at the right edge. */
void screen_draw(const char *text);
/* Waits until it is time to draw again. False if the user wants to leave. */
bool screen_wait(struct screen *screen, uint64_t nanoseconds);

#endif
