// Nobody reads stderr any more. The program never writes there, so it gets no SIGPIPE.
#include "harm.h"

int main(void)
{
    int channel[2];
    signal(SIGPIPE, SIG_DFL);
    OK(pipe(channel));
    ANSWERS(dup2(channel[1], 2), 2);
    OK(close(channel[0]));
    allocate(1000);
    ANSWERS(cudaFree(channel), cudaErrorInvalidValue);
    puts("done");
}
