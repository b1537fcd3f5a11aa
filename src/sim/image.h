/* Reads what a module's code declares, from a cubin, PTX text or a fat binary. */
#ifndef CUDASIM_IMAGE_H
#define CUDASIM_IMAGE_H

#include <stdbool.h>
#include <stddef.h>

struct declaration {
    const char *name; /* It is not terminated. */
    size_t name_length, size;
    bool is_managed;
};

typedef void (*declaration_reader)(void *data, const struct declaration *declaration);

/* Like the real driver, it trusts the sizes in the image. False if the code cannot be read, as when
 * all of it is compressed. */
bool image_read_variables(const void *image, declaration_reader reader, void *data);

/* The target of a fat binary that is nearest to the device's, from below if it can be. CUB refuses
 * to launch if it is told of one that it was not compiled for. Other code gets the device's. */
unsigned image_architecture(const void *image, unsigned device);

#endif
