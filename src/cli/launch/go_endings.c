#include "cli/launch/go_endings.h"

#include "cli/command.h"
#include "common/files/file.h"
#include "recording/reader.h"

#include <fcntl.h>
#include <unistd.h>

void record_go_endings(const struct inputs *inputs, const struct child *command)
{
    if (command->status > STATUS_SIGNAL)
        return;
    EACH (input, inputs->list) {
        struct rec_header header;
        enum process_state state;
        struct error error;
        if (!recording_peek(input->path, &header, &state, &error) || !(header.flags & REC_GO) ||
            state != STATE_KILLED || header.pid != command->pid)
            continue;
        header.ending = END_QUICK_EXIT;
        header.exit_status = command->status;
        int descriptor = open(input->path, O_WRONLY | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        write_all(descriptor, &header, sizeof header);
        close(descriptor);
    }
}
