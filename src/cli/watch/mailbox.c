#include "cli/watch/mailbox.h"

#include "common/util.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/time.h>
#include <unistd.h>

bool mailbox_open(struct mailbox *mailbox, struct error *error)
{
    *mailbox = (struct mailbox){.listener = -1};
    uint64_t random[2];
    struct sockaddr_un address;
    if (getrandom(random, sizeof random, 0) == sizeof random) {
        snprintf(mailbox->key, sizeof mailbox->key, "cumemtrace-%016" PRIx64 "%016" PRIx64,
                 random[0], random[1]);
        socklen_t length = run_address(mailbox->key, &address);
        mailbox->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (mailbox->listener >= 0 &&
            bind(mailbox->listener, (struct sockaddr *)&address, length) == 0 &&
            listen(mailbox->listener, SOMAXCONN) == 0)
            return true;
    }
    fail(error, "cannot open the socket at which processes check in, so some may be missing: %s",
         strerror(errno));
    mailbox_close(mailbox);
    *mailbox->key = '\0';
    return false;
}

/* Returns the head's length, or -1 with errno set. It does not wait. */
static ssize_t read_head(int line, struct check_in_head *head, int *file)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof *file)];
    } control;
    struct msghdr message = {.msg_iov = &(struct iovec){head, sizeof *head},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof *file)};
    ssize_t size = recvmsg(line, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    *file = -1;
    if (size > 0 && message.msg_controllen >= CMSG_LEN(sizeof *file) &&
        control.header.cmsg_type == SCM_RIGHTS)
        memcpy(file, CMSG_DATA(&control.header), sizeof *file);
    return size;
}

/* Only a sender that knows the password is waited for. What it fails to send is left out. */
static bool read_body(int line, struct arena *arena, struct letter *letter)
{
    const struct timeval patience = {.tv_sec = 5};
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0)
        return false;
    struct bytes body = {0};
    struct error error;
    bool whole = read_descriptor(arena, line, "a message", &body, &error);
    letter->pid = peer.pid;
    letter->text = whole ? body.data : "";
    size_t used = strlen(letter->text) + 1;
    if (whole && used < body.size)
        letter->rest = (struct bytes){body.data + used, body.size - used};
    return true;
}

static void hang_up(struct mailbox *mailbox, size_t index)
{
    close(mailbox->waiting[index]);
    memmove(mailbox->waiting + index, mailbox->waiting + index + 1,
            (--mailbox->waiting_count - index) * sizeof *mailbox->waiting);
}

static bool accept_line(struct mailbox *mailbox)
{
    int line = mailbox->listener < 0 ? -1 : accept4(mailbox->listener, NULL, NULL, SOCK_CLOEXEC);
    if (line < 0)
        return false;
    if (mailbox->waiting_count == MOST_WAITING_LINES)
        hang_up(mailbox, 0);
    mailbox->waiting[mailbox->waiting_count++] = line;
    return true;
}

static bool take_waiting(struct mailbox *mailbox, struct arena *arena, struct letter *letter)
{
    for (size_t i = 0; i < mailbox->waiting_count;) {
        struct check_in_head head = {0};
        int line = mailbox->waiting[i], file;
        ssize_t size = read_head(line, &head, &file);
        if (size < 0 && errno == EAGAIN) {
            i++;
            continue;
        }
        *letter = (struct letter){.kind = (enum check_in_kind)head.kind, .file = file};
        bool is_ours =
            size == sizeof head &&
            memcmp(head.password, mailbox->key + RUN_NAME_LENGTH, sizeof head.password) == 0 &&
            read_body(line, arena, letter);
        hang_up(mailbox, i);
        if (is_ours)
            return true;
        if (file >= 0)
            close(file);
    }
    return false;
}

bool mailbox_take(struct mailbox *mailbox, struct arena *arena, struct letter *letter)
{
    /* A process's earlier message is whole before its next one connects, so the order is kept. */
    do
        if (take_waiting(mailbox, arena, letter))
            return true;
    while (accept_line(mailbox));
    return false;
}

void mailbox_close(struct mailbox *mailbox)
{
    while (mailbox->waiting_count)
        hang_up(mailbox, 0);
    if (mailbox->listener >= 0)
        close(mailbox->listener);
    mailbox->listener = -1;
}
