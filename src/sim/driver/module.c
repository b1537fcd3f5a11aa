/* Modules, libraries and their kernels. A module has whatever kernel it is asked
 * for, and a launch is checked, counted and skipped. */
#include "sim/backdoor.h"
#include "sim/driver/driver.h"
#include "sim/image.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ARCHITECTURE = 90,
    MAX_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_ROWS = 65535,
    MAX_RESIDENT_BLOCKS = 32
};
enum {
    SHARED_BYTES_PER_MULTIPROCESSOR = 233472,
    LAZY_LOADING = 2
};
enum {
    ATTRIBUTE_DYNAMIC_SHARED_BYTES = 8,
    ATTRIBUTE_COUNT = 16
};

struct function {
    struct object object;
    struct function *next;
    bool faults;
    int attributes[ATTRIBUTE_COUNT];
    char name[];
};

struct variable {
    struct variable *next;
    uint64_t context_id; /* 0 for a managed variable, which all contexts share */
    uint64_t block_id;
    void *address;
    char name[];
};

/* A variable that the module's code declares. It gets its storage when it is first asked for. */
struct global {
    struct global *next;
    size_t size;
    bool is_managed;
    char name[];
};

struct module {
    struct object object;
    struct function *functions;
    struct variable *variables;
    struct global *globals;
    bool is_readable;
    unsigned architecture;
};

/* NULL once the variable's context has taken the storage with it. */
static struct block *storage(const struct variable *variable)
{
    struct block *block = block_at(variable->address);
    return block && block->id == variable->block_id ? block : NULL;
}

static void finish(void *object)
{
    struct module *module = object;
    while (module->functions) {
        struct function *function = module->functions;
        module->functions = function->next;
        object_destroy(function);
    }
    while (module->variables) {
        struct variable *variable = module->variables;
        module->variables = variable->next;
        if (storage(variable))
            object_destroy(storage(variable));
        free(variable);
    }
    while (module->globals) {
        struct global *global = module->globals;
        module->globals = global->next;
        free(global);
    }
}

static void add_global(void *object, const struct declaration *declaration)
{
    struct module *module = object;
    struct global *global = host_alloc(sizeof *global + declaration->name_length + 1);
    global->next = module->globals;
    global->size = declaration->size;
    global->is_managed = declaration->is_managed;
    memcpy(global->name, declaration->name, declaration->name_length);
    module->globals = global;
}

static cu_status load(struct module **module, const void *image, struct context *context)
{
    if (!module || !image)
        return CU_INVALID_VALUE;
    *module = object_create(sizeof **module, OBJECT_MODULE, context, finish);
    (*module)->is_readable = image_read_variables(image, add_global, *module);
    (*module)->architecture = image_architecture(image, ARCHITECTURE);
    return CU_OK;
}

/* The contents, with a zero byte after them, for the caller to free. */
static cu_status read_file(const char *path, char **contents)
{
    if (!path)
        return CU_INVALID_VALUE;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return CU_FILE_NOT_FOUND;
    struct stat status = {0};
    fstat(descriptor, &status);
    *contents = host_alloc((size_t)status.st_size + 1);
    bool is_whole = read(descriptor, *contents, (size_t)status.st_size) == status.st_size;
    close(descriptor);
    return is_whole ? CU_OK : CU_FILE_NOT_FOUND;
}

cu_status module_load(struct module **module, const void *image)
{
    return load(module, image, this_thread.context);
}

cu_status module_load_file(struct module **module, const char *path)
{
    char *image = NULL;
    cu_status status = read_file(path, &image);
    if (!status)
        status = module_load(module, image);
    free(image);
    return status;
}

cu_status module_load_with_options(struct module **module, const void *image, unsigned count,
                                   void *options, void *values)
{
    return count && !(options && values) ? CU_INVALID_VALUE : module_load(module, image);
}

cu_status library_load(struct module **library, const void *image, void *jit_options,
                       void *jit_values, unsigned jit_count, void *options, void *values,
                       unsigned count)
{
    if ((jit_count && !(jit_options && jit_values)) || (count && !(options && values)))
        return CU_INVALID_VALUE;
    return load(library, image, NULL);
}

cu_status library_load_file(struct module **library, const char *path, void *jit_options,
                            void *jit_values, unsigned jit_count, void *options, void *values,
                            unsigned count)
{
    char *image = NULL;
    cu_status status = read_file(path, &image);
    if (!status)
        status = library_load(library, image, jit_options, jit_values, jit_count, options, values,
                              count);
    free(image);
    return status;
}

cu_status module_unload(struct module *module)
{
    return object_destroy_handle(module, OBJECT_MODULE);
}

cu_status module_loading_mode(int *mode)
{
    return ANSWER(mode, LAZY_LOADING);
}

static void unload_compiler(void)
{
    cudasim_backdoor()->compiler_is_gone = true;
}

/* The real driver loads its compiler for the first kernel, with exit handlers of its own. */
static void load_compiler(void)
{
    (void)atexit(unload_compiler);
}

static struct function *add_function(struct module *module, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_compiler);
    /* Threads per block, no static memory, registers, PTX and binary versions, shared memory. */
    const int attributes[ATTRIBUTE_COUNT] = {
        MAX_THREADS, 0, 0, 0, 32, (int)module->architecture, ARCHITECTURE, 0, 49152, -1};
    size_t length = strlen(name) + 1;
    struct function *function =
        object_create(sizeof *function + length, OBJECT_FUNCTION, NULL, NULL);
    const char *faulty = getenv("CUDASIM_FAULT_KERNEL");
    function->faults = faulty && *faulty && strstr(name, faulty);
    memcpy(function->attributes, attributes, sizeof attributes);
    memcpy(function->name, name, length);
    function->next = module->functions;
    return module->functions = function;
}

cu_status module_function(struct function **found, struct module *module, const char *name)
{
    if (!object_find(module, OBJECT_MODULE) || !name)
        return name ? CU_INVALID_HANDLE : CU_INVALID_VALUE;
    struct function *function = module->functions;
    while (function && strcmp(function->name, name) != 0)
        function = function->next;
    return ANSWER(found, function ? function : add_function(module, name));
}

static void finish_managed_variable(void *object)
{
    free(((struct block *)object)->start);
    block_forget(object);
}

/* A managed variable's address is fixed in the program, so it must outlive a reset. */
static struct block *create_storage(size_t size, bool managed)
{
    struct context *context = this_thread.context;
    if (managed)
        return block_adopt(BLOCK_MANAGED, host_alloc(size), size, context->device, NULL,
                           finish_managed_variable);
    struct block *block = block_create(BLOCK_INTERNAL, size, context);
    if (block)
        memset(block->start, 0, size);
    return block;
}

cu_status module_variable(struct module *module, const char *name, size_t size, bool managed,
                          void **address)
{
    uint64_t context_id = managed ? 0 : this_thread.context->id;
    struct variable *variable = module->variables;
    while (variable && (variable->context_id != context_id || strcmp(variable->name, name) != 0))
        variable = variable->next;
    if (!variable) {
        const struct block *block = create_storage(size ? size : 1, managed);
        if (!block)
            return CU_OUT_OF_MEMORY;
        size_t length = strlen(name) + 1;
        variable = host_alloc(sizeof *variable + length);
        *variable = (struct variable){module->variables, context_id, block->id, block->start};
        memcpy(variable->name, name, length);
        module->variables = variable;
    }
    return ANSWER(address, variable->address);
}

cu_status module_global(void **address, size_t *size, struct module *module, const char *name)
{
    if (!object_find(module, OBJECT_MODULE))
        return CU_INVALID_HANDLE;
    if (!name || (!address && !size))
        return CU_INVALID_VALUE;
    if (!module->is_readable)
        return observer_unsupported("cuModuleGetGlobal (in compressed code)");
    const struct global *global = module->globals;
    while (global && strcmp(global->name, name) != 0)
        global = global->next;
    if (!global)
        return CU_NOT_FOUND;
    if (size)
        *size = global->size;
    return address ? module_variable(module, name, global->size, global->is_managed, address)
                   : CU_OK;
}

static cu_status check_function(const struct function *function, bool arguments_valid)
{
    if (!object_find(function, OBJECT_FUNCTION))
        return CU_INVALID_HANDLE;
    return arguments_valid ? CU_OK : CU_INVALID_VALUE;
}

cu_status function_of_kernel(struct function **function, struct function *kernel)
{
    cu_status status = check_function(kernel, true);
    return status ? status : ANSWER(function, kernel);
}

cu_status function_name(const char **name, struct function *function)
{
    cu_status status = check_function(function, true);
    return status ? status : ANSWER(name, function->name);
}

cu_status function_get_attribute(int *value, int attribute, struct function *function)
{
    cu_status status = check_function(function, attribute >= 0 && attribute < ATTRIBUTE_COUNT);
    return status ? status : ANSWER(value, function->attributes[attribute]);
}

cu_status function_set_attribute(struct function *function, int attribute, int value)
{
    cu_status status = check_function(function, attribute >= ATTRIBUTE_DYNAMIC_SHARED_BYTES &&
                                                    attribute < ATTRIBUTE_COUNT);
    if (!status)
        function->attributes[attribute] = value;
    return status;
}

cu_status function_set_cache_config(struct function *function, int config)
{
    return check_function(function, config >= 0 && config <= 3);
}

cu_status function_occupancy(int *blocks, struct function *function, int threads,
                             size_t shared_bytes)
{
    cu_status status = check_function(function, threads > 0);
    if (status)
        return status;
    size_t most = DEVICE_THREADS_PER_MULTIPROCESSOR / round_up((size_t)threads, 32);
    if (shared_bytes && SHARED_BYTES_PER_MULTIPROCESSOR / shared_bytes < most)
        most = SHARED_BYTES_PER_MULTIPROCESSOR / shared_bytes;
    return ANSWER(blocks, most < MAX_RESIDENT_BLOCKS ? (int)most : MAX_RESIDENT_BLOCKS);
}

cu_status function_occupancy_with_flags(int *blocks, struct function *function, int threads,
                                        size_t shared_bytes, unsigned flags)
{
    return flags > 1 ? CU_INVALID_VALUE
                     : function_occupancy(blocks, function, threads, shared_bytes);
}

static bool fits(struct dim3_value size, unsigned x, unsigned y, unsigned z)
{
    return size.x && size.y && size.z && size.x <= x && size.y <= y && size.z <= z;
}

cu_status function_describe(const struct kernel_node *request, struct work *work)
{
    if (!request)
        return CU_INVALID_VALUE;
    const struct function *function = request->function;
    struct dim3_value block = request->block;
    cu_status status =
        check_function(function, fits(request->grid, INT32_MAX, MAX_GRID_ROWS, MAX_GRID_ROWS) &&
                                     fits(block, MAX_THREADS, MAX_THREADS, MAX_BLOCK_DEPTH) &&
                                     block.x * block.y * block.z <= MAX_THREADS);
    if (status)
        return status;
    if (request->shared_bytes > (unsigned)function->attributes[ATTRIBUTE_DYNAMIC_SHARED_BYTES])
        return CU_INVALID_VALUE;
    *work = (struct work){.type = NODE_KERNEL, .faults = function->faults};
    return CU_OK;
}

cu_status function_launch_config(const struct launch_config *config, struct function *function,
                                 void **arguments, void **extra)
{
    if (!config)
        return CU_INVALID_VALUE;
    struct kernel_node request = {function,  config->grid, config->block, config->shared_bytes,
                                  arguments, extra};
    struct work work;
    cu_status status = function_describe(&request, &work);
    return status ? status : stream_submit(config->stream, &work);
}

cu_status function_launch(struct function *function, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, struct stream *stream, void **arguments,
                          void **extra)
{
    struct launch_config config = {
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, NULL, 0};
    return function_launch_config(&config, function, arguments, extra);
}

cu_status function_launch_cooperative(struct function *function, unsigned grid_x, unsigned grid_y,
                                      unsigned grid_z, unsigned block_x, unsigned block_y,
                                      unsigned block_z, unsigned shared_bytes,
                                      struct stream *stream, void **arguments)
{
    return function_launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                           shared_bytes, stream, arguments, NULL);
}

/* Only kernels read a tensor map. */
cu_status function_tensor_map(void *map, int type, unsigned rank, void *start, const void *sizes,
                              const void *strides, const void *box, const void *steps,
                              int interleave, int swizzle, int promotion, int fill)
{
    (void)type, (void)strides, (void)interleave, (void)swizzle, (void)promotion, (void)fill;
    return map && rank && start && sizes && box && steps ? CU_OK : CU_INVALID_VALUE;
}
