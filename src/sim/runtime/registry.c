/* The kernels and variables that nvcc's generated code registers before main. Each binary becomes
 * a library of the driver's when it is first needed. */
#include "sim/runtime/runtime.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct binary {
    const void *image;
    struct module *library;
    struct entity *entities;
};

struct entity {
    const void *host; /* a kernel's stub, a variable's shadow, or a managed variable's pointer */
    const char *name;
    size_t size;
    enum entity_kind {
        KERNEL,
        VARIABLE,
        MANAGED_VARIABLE
    } kind;
    struct function *function;
    struct binary *binary;
    struct entity *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all of the above */
static void *entities;

static int compare(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct entity *)left)->host;
    uintptr_t b = (uintptr_t)((const struct entity *)right)->host;
    return (a > b) - (a < b);
}

static struct entity *find(const void *host)
{
    struct entity **found = tfind(&(struct entity){.host = host}, &entities, compare);
    return found ? *found : NULL;
}

static void add(struct binary *binary, struct entity description)
{
    struct entity *entity = malloc(sizeof *entity);
    if (!binary || !entity) {
        free(entity);
        return;
    }
    pthread_mutex_lock(&lock);
    *entity = description;
    entity->binary = binary;
    entity->next = binary->entities;
    binary->entities = entity;
    tsearch(entity, &entities, compare);
    pthread_mutex_unlock(&lock);
}

static cu_status load(struct binary *binary)
{
    if (binary->library)
        return CU_OK;
    return cu->cuLibraryLoadData(&binary->library, binary->image, NULL, NULL, 0, NULL, NULL, 0);
}

static cu_status locate(const struct entity *variable, void **address)
{
    cu_status status = load(variable->binary);
    return status ? status
                  : backdoor->variable(variable->binary->library, variable->name, variable->size,
                                       variable->kind == MANAGED_VARIABLE, address);
}

/* What is not a registered stub may be a kernel's handle already; the driver will tell. */
cu_status registry_function(const void *stub, struct function **function)
{
    pthread_mutex_lock(&lock);
    struct entity *kernel = find(stub);
    cu_status status = kernel ? load(kernel->binary) : CU_OK;
    if (kernel && !status && !kernel->function)
        status = cu->cuLibraryGetKernel(&kernel->function, kernel->binary->library, kernel->name);
    *function = kernel ? kernel->function : (struct function *)stub;
    pthread_mutex_unlock(&lock);
    return stub ? status : CU_INVALID_FUNCTION;
}

/* A managed variable is named by its address, which the driver knows as a block. */
static cu_status find_variable(const void *symbol, void **address, size_t *size)
{
    pthread_mutex_lock(&lock);
    const struct entity *variable = find(symbol);
    cu_status status = CU_INVALID_SYMBOL;
    int managed = 0;
    if (variable && variable->kind != KERNEL) {
        *size = variable->size;
        status = locate(variable, address);
    } else if (!cu->cuPointerGetAttribute(&managed, POINTER_IS_MANAGED, symbol) && managed) {
        status = cu->cuMemGetAddressRange_v2(address, size, (void *)symbol);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

cu_status registry_range(const void *symbol, size_t offset, size_t size, void **address)
{
    size_t whole;
    cu_status status = find_variable(symbol, address, &whole);
    if (status || offset > whole || size > whole - offset)
        return status ? status : CU_INVALID_VALUE;
    *address = (char *)*address + offset;
    return CU_OK;
}

cu_status symbol_address(void **address, const void *symbol)
{
    return address ? registry_range(symbol, 0, 0, address) : CU_INVALID_VALUE;
}

cu_status symbol_size(size_t *size, const void *symbol)
{
    void *address;
    return size ? find_variable(symbol, &address, size) : CU_INVALID_VALUE;
}

/* The names and the leading parameters below are those that nvcc's generated code uses. */

RUNTIME_API struct binary *__cudaRegisterFatBinary(const void *image)
{
    struct binary *binary = calloc(1, sizeof *binary);
    if (binary)
        binary->image = image;
    return binary;
}

RUNTIME_API void __cudaRegisterFatBinaryEnd(struct binary *binary)
{
    (void)binary;
}

RUNTIME_API void __cudaRegisterFunction(struct binary *binary, const void *stub, const void *device,
                                        const char *name)
{
    (void)device;
    add(binary, (struct entity){.host = stub, .name = name, .kind = KERNEL});
}

RUNTIME_API void __cudaRegisterVar(struct binary *binary, const void *shadow, const void *device,
                                   const char *name, int is_extern, size_t size)
{
    (void)device, (void)is_extern;
    add(binary, (struct entity){.host = shadow, .name = name, .size = size, .kind = VARIABLE});
}

RUNTIME_API void __cudaRegisterManagedVar(struct binary *binary, void **pointer, const void *device,
                                          const char *name, int is_extern, size_t size)
{
    (void)device, (void)is_extern;
    add(binary,
        (struct entity){.host = pointer, .name = name, .size = size, .kind = MANAGED_VARIABLE});
}

/* Called before host code first touches one of the binary's managed variables. */
RUNTIME_API char __cudaInitModule(struct binary *binary)
{
    if (!binary || runtime_start() || device_bind())
        return false;
    cu_status status = CU_OK;
    pthread_mutex_lock(&lock);
    for (const struct entity *it = binary->entities; it && !status; it = it->next)
        if (it->kind == MANAGED_VARIABLE)
            status = locate(it, (void **)it->host);
    pthread_mutex_unlock(&lock);
    return (char)(status == CU_OK);
}

/* A forked child leaves the registry alone: its lock may have been copied while held. */
RUNTIME_API void __cudaUnregisterFatBinary(struct binary *binary)
{
    if (!binary || runtime_has_forked())
        return;
    if (binary->library)
        cu->cuLibraryUnload(binary->library);
    pthread_mutex_lock(&lock);
    while (binary->entities) {
        struct entity *entity = binary->entities;
        binary->entities = entity->next;
        if (find(entity->host) == entity)
            tdelete(entity, &entities, compare);
        free(entity);
    }
    pthread_mutex_unlock(&lock);
    free(binary);
}
