/* What the driver charges processes for a device, as nvidia-smi shows it. NVML is loaded only if it
 * is present. Callers take turns. */
#ifndef CMT_NVML_H
#define CMT_NVML_H

#include "ledger/moments/moments.h"

/* Needs no turn, and must not be called with a lock held, since it takes the loader's. */
void nvml_load(void);

/* Just before and after this process makes a context. In a container NVML may give the host's pids,
 * and then the one that appears between these two is ours. */
void nvml_before_context(int device);
void nvml_after_context(int device);

/* False if NVML is absent, or does not list this process. */
bool nvml_charge(int device, uint64_t *bytes);

/* Fills in the device's memory, and the other processes that use it. */
void nvml_survey(int device, struct surroundings *around);

#endif
