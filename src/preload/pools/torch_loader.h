/* PyTorch's DataLoader pins its batches on a thread that may outlive the loop which started it. */
#ifndef CMT_TORCH_LOADER_H
#define CMT_TORCH_LOADER_H

/* Has the main thread see to it that each such thread gets the stack that asks for its batches.
 * Needs no GIL. */
void torch_loader_follow_soon(void);

#endif
