/* The devices: how many, how large, what they say of themselves and what they charge. */
#include "sim/backdoor.h"
#include "sim/driver/driver.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OTHERS = 64
};

static struct other_process others[MAX_OTHERS + 1];
static size_t others_bytes;
static struct device devices[SIM_MAX_DEVICES];
static size_t count = 1;
static size_t capacity = 16384 * MIB;
static cu_status configured;

enum {
    ATTRIBUTE_PCI_BUS = 33,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    ATTRIBUTE_COUNT = 148
};

/* Those of a Hopper GPU; the attributes that are not listed are 0. */
static const int attributes[ATTRIBUTE_COUNT] = {
#define PROPERTY(type, name, attribute, value) [attribute] = (value),
#define PROPERTY_12 PROPERTY
#define PROPERTY_13 PROPERTY
#include "sim/properties.def"
    [102] = 1, /* virtual memory management */
    [103] = 1, /* memory can be shared by file descriptor */
};

static bool read_number(const char *name, size_t least, size_t most, size_t *value)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return true;
    char *end;
    int saved_errno = errno;
    unsigned long long number = strtoull(text, &end, 10);
    errno = saved_errno;
    if (!isdigit((unsigned char)*text) || *end || number < least || number > most) {
        (void)fprintf(stderr, "cudasim: %s must be a whole number from %zu to %zu, not \"%s\"\n",
                      name, least, most, text);
        return false;
    }
    *value = number;
    return true;
}

static bool read_others(void)
{
    const char *text = getenv("CUDASIM_OTHERS");
    char *at = (char *)text;
    for (size_t i = 0; at && isdigit((unsigned char)*at) && i < MAX_OTHERS; i++) {
        char *end;
        unsigned long pid = strtoul(at, &end, 10);
        if (!pid || pid > INT32_MAX || *end != ':' || !isdigit((unsigned char)end[1]))
            break;
        size_t bytes = strtoull(end + 1, &end, 10);
        if (bytes > capacity - others_bytes || (*end && *end != ','))
            break;
        others[i] = (struct other_process){(unsigned)pid, bytes};
        others_bytes += bytes;
        at = end + (*end == ',');
    }
    if (at && *at)
        (void)fprintf(stderr,
                      "cudasim: CUDASIM_OTHERS must be at most %d pairs PID:BYTES, with commas "
                      "between them, that fit in a device, not \"%s\"\n",
                      MAX_OTHERS, text);
    return !at || !*at;
}

static void configure(void)
{
    if (!read_number("CUDASIM_DEVICES", 0, SIM_MAX_DEVICES, &count) ||
        !read_number("CUDASIM_MEMORY", 1, (size_t)1 << 44, &capacity) || !read_others())
        count = 0;
    configured = count ? CU_OK : CU_NO_DEVICE;
    for (size_t i = 0; i < count; i++) {
        devices[i].ordinal = (int)i;
        devices[i].allocated = others_bytes;
        devices[i].primary.device = &devices[i];
    }
}

cu_status devices_configure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    return configured;
}

bool others_leave(size_t bytes)
{
    /* A device that was made too small for a real context still gets one. */
    return capacity < bytes || capacity - others_bytes >= bytes;
}

const struct other_process *devices_others(void)
{
    return others;
}

struct device *device_at(int ordinal)
{
    return ordinal >= 0 && (size_t)ordinal < count ? &devices[ordinal] : NULL;
}

/* Only blocks count against the capacity, so that a program can rely on getting all of it. */
bool device_claim(struct device *device, size_t size)
{
    if (heap_rounded(size) > heap_rounded(capacity) - device->allocated)
        return false;
    device->allocated += heap_rounded(size);
    pools_give_way(device, heap_rounded(capacity) - device->allocated);
    return true;
}

void device_unclaim(struct device *device, size_t size)
{
    device->allocated -= heap_rounded(size);
}

void device_usage(int ordinal, size_t *charged, size_t *total)
{
    const struct device *device = device_at(ordinal);
    if (!device)
        return;
    *total = capacity;
    if (!charged)
        return;
    *charged = device->physical_bytes + pools_charge(device);
    const struct context *context;
    LIST_FOREACH (context, &device->contexts, siblings)
        *charged += context_charge(context);
}

bool devices_faulted(void)
{
    for (const struct device *device = devices; device < devices + SIM_MAX_DEVICES; device++) {
        const struct context *context;
        LIST_FOREACH (context, &device->contexts, siblings)
            if (context->sticky)
                return true;
    }
    return false;
}

cu_status device_get(int *device, int ordinal)
{
    return device_at(ordinal) ? ANSWER(device, ordinal) : CU_INVALID_DEVICE;
}

cu_status device_count(int *answer)
{
    return ANSWER(answer, (int)count);
}

static cu_status check_text(const char *text, int size, int ordinal)
{
    if (!device_at(ordinal))
        return CU_INVALID_DEVICE;
    return text && size > 0 ? CU_OK : CU_INVALID_VALUE;
}

cu_status device_name(char *name, int size, int ordinal)
{
    cu_status status = check_text(name, size, ordinal);
    if (!status)
        (void)snprintf(name, (size_t)size, "Simulated GPU");
    return status;
}

cu_status device_bus_id(char *id, int size, int ordinal)
{
    cu_status status = check_text(id, size, ordinal);
    if (!status)
        (void)snprintf(id, (size_t)size, SIM_BUS_ID_FORMAT, (unsigned)ordinal + 1);
    return status;
}

cu_status device_on_bus(int *ordinal, const char *id)
{
    if (!id)
        return CU_INVALID_VALUE;
    /* The bus comes before the last colon, and the domain before it may be left out. */
    const char *bus = strchr(id, ':') == strrchr(id, ':') ? id : strchr(id, ':') + 1;
    int found = (int)strtol(bus, NULL, 16) - 1;
    return device_at(found) ? ANSWER(ordinal, found) : CU_INVALID_DEVICE;
}

cu_status device_uuid(char *uuid, int ordinal)
{
    const char bytes[16] = {'c', 'u', 'd', 'a', 's', 'i', 'm', [15] = (char)ordinal};
    cu_status status = check_text(uuid, sizeof bytes, ordinal);
    if (!status)
        memcpy(uuid, bytes, sizeof bytes);
    return status;
}

cu_status device_attribute(int *value, int attribute, int ordinal)
{
    if (!device_at(ordinal))
        return CU_INVALID_DEVICE;
    if (attribute <= 0 || attribute >= ATTRIBUTE_COUNT)
        return CU_INVALID_VALUE;
    return ANSWER(value, attribute == ATTRIBUTE_PCI_BUS ? ordinal + 1 : attributes[attribute]);
}

cu_status device_capability(int *major, int *minor, int ordinal)
{
    cu_status status = device_attribute(major, ATTRIBUTE_MAJOR, ordinal);
    return status ? status : device_attribute(minor, ATTRIBUTE_MINOR, ordinal);
}

cu_status device_total_memory(size_t *total, int ordinal)
{
    return device_at(ordinal) ? ANSWER(total, capacity) : CU_INVALID_DEVICE;
}

cu_status device_can_access_peer(int *can, int ordinal, int peer)
{
    return device_at(ordinal) && device_at(peer) ? ANSWER(can, ordinal != peer) : CU_INVALID_DEVICE;
}

cu_status device_memory_info(size_t *available, size_t *total)
{
    size_t allocated = this_thread.context->device->allocated;
    if (available)
        *available = allocated < capacity ? capacity - allocated : 0;
    if (total)
        *total = capacity;
    return CU_OK;
}
