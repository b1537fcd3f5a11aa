#include "cli/os/screen.h"

#include "common/util.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The alternate screen, with no cursor and no wrapping of long lines; and back. */
#define TAKE_TERMINAL "\033[?1049h\033[?25l\033[?7l"
#define GIVE_TERMINAL "\033[?7h\033[?25h\033[?1049l"
#define GO_HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"

static void take_terminal(struct screen *screen)
{
    screen->has_keys = tcgetattr(STDIN_FILENO, &screen->modes_before) == 0;
    if (screen->has_keys) {
        struct termios modes = screen->modes_before;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    fputs(TAKE_TERMINAL, stdout);
}

static void give_terminal(const struct screen *screen)
{
    fputs(GIVE_TERMINAL, stdout);
    fflush(stdout);
    if (screen->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->modes_before);
}

bool screen_open(struct screen *screen)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    const char *terminal = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return false;
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&set, watched[i]);
    screen->signals = signalfd(-1, &set, SFD_CLOEXEC);
    if (screen->signals < 0)
        return false;
    sigprocmask(SIG_BLOCK, &set, &screen->mask_before);
    take_terminal(screen);
    return true;
}

void screen_close(struct screen *screen)
{
    give_terminal(screen);
    close(screen->signals);
    sigprocmask(SIG_SETMASK, &screen->mask_before, NULL);
}

static struct winsize screen_size(void)
{
    struct winsize size;
    bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col;
    return known ? size : (struct winsize){.ws_row = 24, .ws_col = 80};
}

unsigned screen_rows(void)
{
    return screen_size().ws_row;
}

/* Colours take no room, and are passed on beyond the edge too. Returns where the next line is. */
static const char *draw_line(const char *text, unsigned columns)
{
    unsigned column = 0;
    bool in_colour = false;
    for (fputs(ERASE_LINE, stdout); *text && *text != '\n'; text++) {
        in_colour |= *text == '\033';
        column += !in_colour && (*text & 0xc0) != 0x80;
        if (in_colour || column <= columns)
            putchar(*text);
        in_colour &= *text != 'm';
    }
    putchar('\n');
    return text + (*text == '\n');
}

void screen_draw(const char *text)
{
    struct winsize size = screen_size();
    fputs(GO_HOME, stdout);
    for (unsigned row = 1; *text && row < size.ws_row; row++)
        text = draw_line(text, size.ws_col);
    fputs(ERASE_BELOW, stdout);
    fflush(stdout);
}

static bool take_signal(struct screen *screen)
{
    struct signalfd_siginfo info;
    if (read(screen->signals, &info, sizeof info) != sizeof info)
        return true;
    if (info.ssi_signo == SIGTSTP) {
        give_terminal(screen);
        raise(SIGSTOP);
        take_terminal(screen);
    }
    return info.ssi_signo == SIGTSTP || info.ssi_signo == SIGWINCH;
}

bool screen_wait(struct screen *screen, uint64_t nanoseconds)
{
    struct pollfd sources[] = {{.fd = screen->signals, .events = POLLIN},
                               {.fd = screen->has_keys ? STDIN_FILENO : -1, .events = POLLIN}};
    if (poll(sources, COUNT_OF(sources), (int)MIN(nanoseconds / 1000000, INT_MAX)) <= 0)
        return true;
    if (sources[0].revents)
        return take_signal(screen);
    char keys[64] = "";
    return read(STDIN_FILENO, keys, sizeof keys - 1) > 0 && !strpbrk(keys, "qQ");
}
