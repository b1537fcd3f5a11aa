/* cuDNN's recurrent networks. The library decides where each weight lies in one buffer, and how
 * much a forward pass keeps for the backward one. */
#include "sim/libraries/cudnn.h"

enum {
    CELL_LSTM = 2,
    CELL_GRU = 3
};
enum {
    NO_BIAS,
    INPUT_BIAS,
    BOTH_BIASES,
    RECURRENT_BIAS
};

struct dropout {
    float share;
};

struct network {
    bool has_dropout;
    int type, bias_mode;
    size_t gates, directions, layers;
    size_t inputs, hidden, outputs; /* fewer outputs than hidden units are a projection */
    bool skips_input;               /* the first layer has no matrices for its input */
};

struct sequences {
    size_t steps; /* of the longest sequence, times the batch */
};

SIM_EXPORT int cudnnSetDropoutDescriptor(struct dropout *dropout, uintptr_t handle, float share)
{
    return handle_find(handle) ? REPLY(dropout, (struct dropout){share}) : statuses.bad_handle;
}

SIM_EXPORT int cudnnRestoreDropoutDescriptor(struct dropout *dropout, uintptr_t handle, float share)
{
    return cudnnSetDropoutDescriptor(dropout, handle, share);
}

SIM_EXPORT int cudnnSetRNNDescriptor_v8(struct network *network, int algorithm, int cell,
                                        int bias_mode, int both_directions, int skips_input,
                                        int type, int math_precision, int math_type, int inputs,
                                        int hidden, int outputs, int layers,
                                        const struct dropout *dropout)
{
    (void)algorithm, (void)math_precision, (void)math_type;
    if (!network || inputs < 1 || hidden < 1 || outputs < 1 || outputs > hidden || layers < 1)
        return statuses.bad_value;
    *network = (struct network){.has_dropout = dropout && dropout->share > 0,
                                .type = type,
                                .bias_mode = bias_mode,
                                .gates = cell == CELL_LSTM  ? 4
                                         : cell == CELL_GRU ? 3
                                                            : 1,
                                .directions = both_directions ? 2 : 1,
                                .layers = (size_t)layers,
                                .inputs = (size_t)inputs,
                                .hidden = (size_t)hidden,
                                .outputs = (size_t)outputs,
                                .skips_input = skips_input};
    return 0;
}

SIM_EXPORT int cudnnSetRNNDataDescriptor(struct sequences *sequences, int type, int layout,
                                         int longest, int batch)
{
    (void)type, (void)layout;
    if (longest < 1 || batch < 1)
        return statuses.bad_value;
    return REPLY(sequences, (struct sequences){(size_t)longest * (size_t)batch});
}

/* A layer has these parts in each direction: a matrix for each gate's input, one for each gate's
 * state, and the projection. A part's number counts on through the directions and layers. */
static size_t parts_in_layer(const struct network *network)
{
    return 2 * network->gates + 1;
}

static size_t part_count(const struct network *network)
{
    return network->layers * network->directions * parts_in_layer(network);
}

struct part {
    size_t rows, columns, biases;
};

static struct part describe_part(const struct network *network, size_t number)
{
    size_t index = number % parts_in_layer(network);
    bool in_first_layer = number / parts_in_layer(network) < network->directions;
    if (index == 2 * network->gates)
        return (struct part){network->outputs,
                             network->outputs < network->hidden ? network->hidden : 0, 0};
    bool is_input = index < network->gates;
    size_t columns = !is_input              ? network->outputs
                     : !in_first_layer      ? network->outputs * network->directions
                     : network->skips_input ? 0
                                            : network->inputs;
    bool has_bias = network->bias_mode == BOTH_BIASES ||
                    network->bias_mode == (is_input ? INPUT_BIAS : RECURRENT_BIAS);
    return (struct part){network->hidden, columns, has_bias ? network->hidden : 0};
}

/* All the matrices come first, and then all the biases. */
static size_t bytes_before(const struct network *network, size_t matrices, size_t biases)
{
    size_t elements = 0;
    for (size_t i = 0; i < matrices; i++) {
        struct part part = describe_part(network, i);
        elements += part.rows * part.columns + (i < biases ? part.biases : 0);
    }
    return elements * element_bytes(network->type);
}

static int check(uintptr_t handle, const struct network *network)
{
    return handle_find(handle) && network && network->layers ? 0 : statuses.bad_value;
}

SIM_EXPORT int cudnnGetRNNWeightSpaceSize(uintptr_t handle, const struct network *network,
                                          size_t *size)
{
    return check(handle, network)
               ?: REPLY(size, bytes_before(network, part_count(network), part_count(network)));
}

static void locate(int type, char *start, size_t rows, size_t columns, struct tensor *tensor,
                   void **address)
{
    bool exists = rows && columns;
    if (address)
        *address = exists ? start : NULL;
    if (exists)
        tensor_set_packed(tensor, 0, type, 3, (int[]){1, (int)rows, (int)columns});
    else if (tensor)
        tensor->rank = 0;
}

SIM_EXPORT int cudnnGetRNNWeightParams(uintptr_t handle, const struct network *network, int layer,
                                       size_t size, char *weights, int index, struct tensor *matrix,
                                       void **matrix_address, struct tensor *bias,
                                       void **bias_address)
{
    (void)size;
    if (check(handle, network) || (size_t)index >= parts_in_layer(network) ||
        (size_t)layer >= network->layers * network->directions)
        return statuses.bad_value;
    size_t number = (size_t)layer * parts_in_layer(network) + (size_t)index;
    struct part part = describe_part(network, number);
    locate(network->type, weights + bytes_before(network, number, 0), part.rows, part.columns,
           matrix, matrix_address);
    locate(network->type, weights + bytes_before(network, part_count(network), number), part.biases,
           1, bias, bias_address);
    return 0;
}

/* Each layer keeps some values for each of its units, and its output is the next one's input. */
static size_t reserve_for(const struct network *network, size_t steps)
{
    size_t kept = network->gates == 4 ? 5 : network->gates == 3 ? 6 : 1;
    size_t values = ((kept + 1) * network->layers - 1) * network->hidden;
    if (network->outputs < network->hidden)
        values += network->layers * (network->hidden + network->outputs);
    size_t bytes = steps * network->directions * values * element_bytes(network->type);
    if (network->has_dropout)
        bytes += steps * network->directions * network->directions * network->hidden *
                 (network->layers - 1) / 8;
    return (bytes + 15) / 16 * 16 + 256;
}

/* The work space is an estimate. It is held during the call only. */
SIM_EXPORT int cudnnGetRNNTempSpaceSizes(uintptr_t handle, const struct network *network,
                                         int is_training, const struct sequences *sequences,
                                         size_t *work_bytes, size_t *reserve_bytes)
{
    size_t weight_bytes;
    if (cudnnGetRNNWeightSpaceSize(handle, network, &weight_bytes) || !sequences)
        return statuses.bad_value;
    if (reserve_bytes)
        *reserve_bytes = is_training ? reserve_for(network, sequences->steps) : 0;
    size_t gate_bytes =
        sequences->steps * network->gates * network->hidden * element_bytes(network->type);
    return REPLY(work_bytes,
                 weight_bytes + network->directions * (network->layers * 8 * MIB + gate_bytes));
}
