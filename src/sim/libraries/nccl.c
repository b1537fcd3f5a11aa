/* The stand-in for NCCL. Ranks do not talk to each other: a collective is a skipped kernel that
 * gives a rank its own data back, as if all the others held the same. That is enough for the checks
 * that frameworks make, such as that every rank has the same model. */
#include "sim/libraries/library.h"
#include "sim/runtime/runtime.h"

#include <string.h>

enum {
    VERSION = 22809,
    NO_COLOR = -1
};
enum {
    RANK_COUNT,
    RANK,
    DEVICE
};

struct unique_id {
    char bytes[128];
};

const struct library_statuses statuses = {
    .failed = 1, .no_memory = 1, .bad_handle = 4, .bad_value = 4, .unsupported = 5};

SIM_EXPORT int ncclGetVersion(int *version)
{
    return REPLY(version, VERSION);
}

SIM_EXPORT const char *ncclGetErrorString(int status)
{
    return !status                          ? "no error"
           : status == statuses.bad_value   ? "invalid argument"
           : status == statuses.unsupported ? "not supported by the simulator"
                                            : "unhandled cuda error";
}

SIM_EXPORT const char *ncclGetLastError(void)
{
    return "";
}

SIM_EXPORT int ncclGetUniqueId(struct unique_id *id)
{
    return REPLY(id, (struct unique_id){"cudasim"});
}

/* What a real communicator holds depends on the links between the devices, so this size is nominal.
 */
static int create(struct handle **communicator, int count, int rank)
{
    if (rank < 0 || rank >= count)
        return statuses.bad_value;
    int device = 0, status = handle_create(communicator, 0, (size_t[HANDLE_BLOCKS]){2 * MIB});
    if (status)
        return status;
    device_get(&device);
    size_t settings[] = {
        [RANK_COUNT] = (size_t)count, [RANK] = (size_t)rank, [DEVICE] = (size_t)device};
    memcpy((*communicator)->settings, settings, sizeof settings);
    return 0;
}

SIM_EXPORT int ncclCommInitAll(struct handle **communicators, int count, const int *devices)
{
    int before = 0, status = communicators ? library_status(runtime_start()) : statuses.bad_value;
    if (status)
        return status;
    device_get(&before);
    for (int rank = 0; rank < count && !status; rank++)
        status = library_status(device_set(devices ? devices[rank] : rank))
                     ?: create(&communicators[rank], count, rank);
    device_set(before);
    return status;
}

/* How many ranks choose a color is known only if there is just this one. */
SIM_EXPORT int ncclCommSplit(uintptr_t key, int color, int order, struct handle **part)
{
    const struct handle *whole = handle_find(key);
    (void)order;
    if (!whole)
        return statuses.bad_handle;
    if (color == NO_COLOR)
        return REPLY(part, NULL);
    return whole->settings[RANK_COUNT] == 1 ? create(part, 1, 0)
                                            : library_refuse("ncclCommSplit (of several ranks)");
}

static int get(uintptr_t key, size_t setting, int *value)
{
    const struct handle *communicator = handle_find(key);
    return communicator ? REPLY(value, (int)communicator->settings[setting]) : statuses.bad_handle;
}

/* Which side of a collective has a part for each rank. */
enum layout {
    ONE_TO_ONE,
    GATHERS,
    SCATTERS,
    EXCHANGES
};

static int collective(const char *call, enum layout layout, const char *from, char *to,
                      size_t count, int type, uintptr_t key, struct stream *stream)
{
    static const uint8_t type_bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    const struct handle *communicator = handle_find(key);
    if (!communicator || (size_t)type >= SIM_COUNT(type_bytes))
        return statuses.bad_value;
    size_t size = count * type_bytes[type];
    size_t parts =
        layout == GATHERS || layout == EXCHANGES ? communicator->settings[RANK_COUNT] : 1;
    size_t own =
        layout == SCATTERS || layout == EXCHANGES ? communicator->settings[RANK] * size : 0;
    int status = library_compute_on(stream, call);
    for (size_t i = 0; from && to && i < parts && !status; i++)
        if (to + i * size != from + own)
            status = library_status(
                cudaMemcpyAsync(to + i * size, from + own, size, ANY_DIRECTION, stream));
    return status;
}

#define COLLECTIVE(name, layout, ...)                                       \
    ROW(name,                                                               \
        (const void *from, void *to, size_t count, int type, ##__VA_ARGS__, \
         uintptr_t communicator, struct stream *stream),                    \
        collective(#name, layout, from, to, count, type, communicator, stream))
#define WITH_PEER(name)                                                                      \
    ROW(name,                                                                                \
        (UNUSED void *data, size_t count, int type, UNUSED int peer, uintptr_t communicator, \
         struct stream *stream),                                                             \
        collective(#name, ONE_TO_ONE, NULL, NULL, count, type, communicator, stream))

#include "sim/libraries/nccl.def"
