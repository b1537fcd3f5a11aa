/* A graph's plan: the allocations and frees that each of its launches makes. Their stacks are those
 * of the calls that added the nodes. A plan is found by the handle of its graph or executable
 * graph. */
#ifndef CMT_GRAPH_PLAN_H
#define CMT_GRAPH_PLAN_H

#include "preload/intercept/hook.h"

void plan_alloc(void *graph, const struct call *call, CUdeviceptr address, uint64_t size,
                int device);
void plan_free(void *graph, const struct call *call, CUdeviceptr address);
/* Adds the steps of one plan to another. */
void plan_extend(void *graph, void *from);
void plan_forget(void *graph);

/* Books the steps, after a launch. */
void plan_run(void *exec);

#endif
