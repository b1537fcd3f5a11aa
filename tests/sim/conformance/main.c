/* With a topic's name, runs it; with none, lists them. */
#include "topic.h"

#include <string.h>

static struct {
    const char *name;
    void (*run)(void);
} topics[64];
static int count;

void topic_add(const char *name, void (*run)(void))
{
    topics[count].name = name;
    topics[count++].run = run;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 0; i < count; i++) {
        if (argc < 2)
            puts(topics[i].name);
        else if (strcmp(argv[1], topics[i].name) == 0)
            topics[i].run();
    }
}
