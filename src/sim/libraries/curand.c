/* The stand-in for cuRAND. */
#include "sim/libraries/library.h"

enum {
    MAJOR = 10,
    MINOR = 4
};
enum {
    STATE_BYTES
};
enum {
    TYPE_ERROR = 103
};

const struct library_statuses statuses = {
    .bad_handle = 101, .no_memory = 102, .bad_value = 104, .failed = 201, .unsupported = 999};

SIM_EXPORT int curandGetVersion(int *version)
{
    return REPLY(version, MAJOR * 1000 + MINOR * 100);
}

SIM_EXPORT int curandGetProperty(int property, int *value)
{
    return library_property(property, value, MAJOR, MINOR);
}

/* A generator takes its state when it is created, or when it first generates. */
static const struct kind {
    int first_type, last_type;
    size_t at_creation[HANDLE_BLOCKS], at_first_use;
} kinds[] = {
    {100, 101, {0}, 196608},                              /* XORWOW */
    {121, 121, {0}, 3932160},                             /* MRG32k3a */
    {141, 141, {208900, 3799488, 946176}, 0},             /* MTGP32 */
    {142, 142, {20447232, 20971520, 85000, 20447232}, 0}, /* MT19937 */
    {161, 161, {0}, 4194304},                             /* Philox */
    {200, 202, {2560000}, 0},                             /* Sobol, 32 bits */
    {203, 204, {10240000}, 0},                            /* Sobol, 64 bits */
};

SIM_EXPORT int curandCreateGenerator(struct handle **generator, int type)
{
    for (const struct kind *kind = kinds; kind < kinds + SIM_COUNT(kinds); kind++) {
        if (type < kind->first_type || type > kind->last_type)
            continue;
        int status = handle_create(generator, 0, kind->at_creation);
        if (!status)
            (*generator)->settings[STATE_BYTES] = kind->at_first_use;
        return status;
    }
    return TYPE_ERROR;
}

SIM_EXPORT int curandCreateGeneratorHost(struct handle **generator)
{
    return handle_create(generator, 0, (size_t[HANDLE_BLOCKS]){0});
}

SIM_EXPORT int curandDestroyGenerator(uintptr_t generator)
{
    return handle_destroy(generator);
}

SIM_EXPORT int curandSetStream(uintptr_t generator, struct stream *stream)
{
    return handle_set_stream(generator, stream);
}

static int generate(uintptr_t key, const char *call)
{
    struct handle *generator = handle_find(key);
    int status = 0;
    if (generator && !generator->blocks[0])
        status = handle_resize_block(generator, 0, generator->settings[STATE_BYTES]);
    return status ? status : library_compute(key, call);
}

#define GENERATE(name) ROW(name, (uintptr_t generator), generate(generator, #name))

#include "sim/libraries/curand.def"
