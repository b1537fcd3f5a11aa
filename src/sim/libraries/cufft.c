/* The stand-in for cuFFT. A plan's handle is a number, and the plan holds a module. A long
 * transform needs a work area as large as its data, which the plan allocates unless the program
 * says that it will. */
#include "sim/libraries/library.h"
#include "sim/runtime/types.h"

#include <stdatomic.h>

enum {
    MAJOR = IN_12(11) IN_13(12),
    MINOR = IN_12(4) IN_13(0)
};
enum {
    WORK_BYTES,
    PROGRAM_ALLOCATES
};
enum {
    WORK_AREA
};
enum {
    LONGEST_WITHOUT_WORK_AREA = 32768,
    INVALID_SIZE = 8
};

const struct library_statuses statuses = {
    .bad_handle = 1, .no_memory = 2, .bad_value = 4, .failed = 6, .unsupported = 16};

SIM_EXPORT int cufftGetVersion(int *version)
{
    return REPLY(version, MAJOR * 1000 + MINOR * 100);
}

SIM_EXPORT int cufftGetProperty(int property, int *value)
{
    return library_property(property, value, MAJOR, MINOR);
}

SIM_EXPORT int cufftCreate(unsigned *plan)
{
    static atomic_uint last;
    struct handle *handle;
    int status = handle_create(plan ? &handle : NULL, ++last, (size_t[HANDLE_BLOCKS]){0});
    return status ? status : REPLY(plan, (unsigned)handle->key);
}

SIM_EXPORT int cufftDestroy(unsigned plan)
{
    return handle_destroy(plan);
}

SIM_EXPORT int cufftSetStream(unsigned plan, struct stream *stream)
{
    return handle_set_stream(plan, stream);
}

SIM_EXPORT int cufftSetAutoAllocation(unsigned plan, int automatic)
{
    struct handle *handle = handle_find(plan);
    if (handle)
        handle->settings[PROGRAM_ALLOCATES] = !automatic;
    return handle ? 0 : statuses.bad_handle;
}

SIM_EXPORT int cufftSetWorkArea(unsigned plan)
{
    struct handle *handle = handle_find(plan);
    return handle ? handle_resize_block(handle, WORK_AREA, 0) : statuses.bad_handle;
}

SIM_EXPORT int cufftGetSize(unsigned plan, size_t *size)
{
    const struct handle *handle = handle_find(plan);
    return handle ? REPLY(size, handle->settings[WORK_BYTES]) : statuses.bad_handle;
}

struct transform {
    long long points; /* in the whole batch; 0 if the shape is not valid */
    size_t point_bytes;
    bool is_long;
};

static struct transform of_shape(int rank, const long long *lengths, size_t point_bytes,
                                 long long batch)
{
    bool is_valid = lengths && rank >= 1 && rank <= 3 && batch > 0;
    struct transform transform = {is_valid ? batch : 0, point_bytes, false};
    for (int i = 0; transform.points && i < rank; i++) {
        transform.points *= lengths[i] > 0 ? lengths[i] : 0;
        transform.is_long |= lengths[i] > LONGEST_WITHOUT_WORK_AREA;
    }
    return transform;
}

/* In a cufftType, one bit says that both sides are complex, and one that they are doubles. */
static size_t bytes_of_transform(int type)
{
    return sizeof(float) * (type & 0x01 ? 2 : 1) * (type & 0x40 ? 2 : 1);
}

/* Of two cudaDataTypes, the real one counts. */
static size_t bytes_of_data(int in, int out)
{
    static const size_t bytes[] = {4, 8, 2, [4] = 8, 16, 4, [14] = 2, 4};
    if ((size_t)in >= SIM_COUNT(bytes) || (size_t)out >= SIM_COUNT(bytes))
        return 0;
    return bytes[in] < bytes[out] ? bytes[in] : bytes[out];
}

static struct transform of_ints(int rank, const int *lengths, int type, int batch)
{
    long long wide[3] = {0};
    for (int i = 0; lengths && i < rank && i < 3; i++)
        wide[i] = lengths[i];
    return of_shape(rank, wide, bytes_of_transform(type), batch);
}

static int estimate(struct transform transform, size_t *size)
{
    if (transform.points < 1)
        return INVALID_SIZE;
    return REPLY(size, transform.is_long ? (size_t)transform.points * transform.point_bytes : 0);
}

static int make_plan(unsigned plan, struct transform transform, size_t *size)
{
    struct handle *handle = handle_find(plan);
    int status = handle ? estimate(transform, &handle->settings[WORK_BYTES]) : statuses.bad_handle;
    if (!status)
        status = handle_load_module(handle);
    if (!status && !handle->settings[PROGRAM_ALLOCATES])
        status = handle_resize_block(handle, WORK_AREA, handle->settings[WORK_BYTES]);
    if (!status && size)
        *size = handle->settings[WORK_BYTES];
    return status;
}

static int create_plan(unsigned *plan, struct transform transform)
{
    int status = cufftCreate(plan);
    if (!status && (status = make_plan(*plan, transform, NULL)))
        cufftDestroy(*plan);
    return status;
}

static int size_for_plan(unsigned plan, struct transform transform, size_t *size)
{
    return handle_find(plan) ? estimate(transform, size) : statuses.bad_handle;
}

/* A shape is given in the same words to each call that takes one. */
#define LAYOUT(integer, side) \
    UNUSED const integer *side##_embed, UNUSED integer side##_stride, UNUSED integer side##_distance
#define SHAPE_WITH_HANDLE(make, get_size, transform, ...)                     \
    ROW(make, (unsigned plan, __VA_ARGS__), make_plan(plan, transform, size)) \
    ROW(get_size, (unsigned plan, __VA_ARGS__), size_for_plan(plan, transform, size))
#define SHAPE(name, transform, ...)                                                      \
    ROW(cufftPlan##name, (unsigned *plan, __VA_ARGS__), create_plan(plan, transform))    \
    ROW(cufftEstimate##name, (__VA_ARGS__, size_t * size), estimate(transform, size))    \
    SHAPE_WITH_HANDLE(cufftMakePlan##name, cufftGetSize##name, (transform), __VA_ARGS__, \
                      size_t *size)
#define EXECUTE(name) ROW(name, (unsigned plan), library_compute(plan, #name))

#include "sim/libraries/cufft.def"
