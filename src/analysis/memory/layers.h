/* Names the torch.nn.Module that a block belongs to, as Python would: model.layers[*].mlp. Inside
 * a list of layers, a name ends one step after the index. */
#ifndef CMT_LAYERS_H
#define CMT_LAYERS_H

#include "analysis/memory/moment.h"

/* The moment's tensors must have their labels. It lives in the accounting's scratch arena. The
 * names live in the report's. */
struct layers *layers_open(const struct moment *moment);

const char *layer_name(const struct layers *layers, uint32_t layer);
/* The module whose forward method was running, as far as the account's stack tells; or null. */
const char *layer_that_made(struct layers *layers, const struct account *account);

#endif
