#include "preload/process/rank.h"

#include "common/units.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"

#include <stdlib.h>

enum {
    UNSET = -1,
    /* Where the job's shape is unknown, local rank 3 of node 1 is called 1003. */
    UNKNOWN_NODE_SIZE = 1000
};

/* The local rank of a process whose rank had to be made up. */
static int64_t made_up_for = UNSET;

static int64_t number_in(const char *name)
{
    const char *text = getenv(name);
    uint64_t number;
    return text && parse_count(text, &number) && number <= INT32_MAX ? (int64_t)number : UNSET;
}

/* A process as MPI or Slurm started it. */
struct task {
    int64_t rank, job_size;
};

/* The innermost launcher comes first: mpirun may itself run under Slurm. */
static struct task find_task(void)
{
    static const char *const names[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMIX_RANK", "SLURM_NTASKS"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                           {"SLURM_PROCID", "SLURM_NTASKS"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (number_in(names[i][0]) != UNSET)
            return (struct task){number_in(names[i][0]), number_in(names[i][1])};
    return (struct task){UNSET, UNSET};
}

/* Whether the task went on to start ranks of its own, which all inherit its number. */
static bool is_split(struct task task)
{
    if (task.job_size <= 1)
        return task.rank <= 0;
    return number_in("WORLD_SIZE") > task.job_size;
}

static int64_t ranks_per_node(struct task task)
{
    int64_t world = number_in("WORLD_SIZE"), local_world = number_in("LOCAL_WORLD_SIZE");
    if (local_world > 0)
        return local_world;
    const int64_t nodes[] = {number_in("NNODES"), number_in("NUM_NODES"), task.job_size};
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        if (world > 0 && nodes[i] > 1 && world % nodes[i] == 0)
            return world / nodes[i];
    return UNKNOWN_NODE_SIZE;
}

int rank_of_process(void)
{
    if (number_in("RANK") != UNSET)
        return (int)number_in("RANK");
    struct task task = find_task();
    int64_t local = number_in("LOCAL_RANK"), node = number_in("NODE_RANK");
    if ((local == UNSET && node == UNSET) || !is_split(task))
        return (int)task.rank;
    node = node == UNSET ? task.rank : node;
    if (node > 0 && ranks_per_node(task) == UNKNOWN_NODE_SIZE)
        made_up_for = MAX(local, 0);
    int64_t rank = MAX(node, 0) * ranks_per_node(task) + MAX(local, 0);
    return rank <= INT32_MAX ? (int)rank : UNSET;
}

bool rank_is_made_up(void)
{
    return made_up_for != UNSET;
}

/* Until Lightning has set up the job, it takes the local rank for the rank. */
void rank_correct(uint64_t rank)
{
    if (rank_is_made_up() && rank <= INT32_MAX && (int64_t)rank > made_up_for) {
        tracer.writer.header->rank = (int32_t)rank;
        made_up_for = UNSET;
    }
}

/* Lightning gives its first process a rank only as it starts the others, which may be after that
 * process has used CUDA. */
static void learn_rank_late(void)
{
    if (tracer_is_running_here() && tracer.writer.header->rank == UNSET)
        tracer.writer.header->rank = rank_of_process();
}
ON_EVENT(PROCESS_EXITING, learn_rank_late);
