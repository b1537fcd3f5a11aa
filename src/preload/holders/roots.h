/* Where a walk starts. Each of these adds some roots and spreads from them. They are meant to be
 * called in this order, which puts the user's names first and the lasting ones before the others.
 */
#ifndef CMT_HOLDERS_ROOTS_H
#define CMT_HOLDERS_ROOTS_H

#include "preload/holders/heap.h"

/* It also lists the modules, and looks whether backward() runs. */
void roots_add_users_globals(struct heap *heap);
void roots_add_users_locals(struct heap *heap);
void roots_add_libraries_locals(struct heap *heap);
void roots_add_libraries_globals(struct heap *heap);

/* The name of the module's file, or null. It only reads. */
object *module_file(const struct heap *heap, const struct module *module);
/* The module that defined the class, or null. It only reads. */
const struct module *module_of_class(const struct heap *heap, object *type);

#endif
