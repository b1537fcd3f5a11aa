/* Lets a launcher know of every process that uses the driver, however briefly. With
 * CUDASIM_ANNOUNCE="NAME WORD", a process sends WORD and its own name to the abstract Unix socket
 * NAME. If the variable was dropped on the way, an ancestor still has it. */
#include "common/ancestor_environment.h"
#include "sim/driver/driver.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void announce(void)
{
    char dropped[256];
    const char *name = getenv("CUDASIM_ANNOUNCE");
    if (!name && variable_of_ancestors("CUDASIM_ANNOUNCE", dropped, sizeof dropped))
        name = dropped;
    const char *word = name ? strchr(name, ' ') : NULL;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!word || (size_t)(word - name) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path + 1, name, (size_t)(word - name));
    socklen_t length =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)(word - name));
    char message[256];
    (void)snprintf(message, sizeof message, "%s%s", word + 1, program_invocation_short_name);
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (line >= 0 && connect(line, (struct sockaddr *)&address, length) == 0)
        send(line, message, strlen(message) + 1, MSG_NOSIGNAL);
    if (line >= 0)
        close(line);
}

void announce_use(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, announce);
    errno = saved;
}
