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
/* Those of a script that has ended come before them. */
void roots_add_libraries_globals(struct heap *heap);

/* Says whether it is a name that Python gives to a script, and not to an imported module. */
bool is_script_name(object *name);
/* The name of the module's file, or null. It only reads. */
object *module_file(const struct heap *heap, const struct module *module);
/* Says whether the value, which may be null, is a dictionary in which a file of the user's has been
 * run, and then describes it as a module. It only reads. */
bool is_scripts_globals(object *value, struct module *module);
/* The module that defined the class, or null. It only reads. */
const struct module *module_of_class(const struct heap *heap, object *type);

#endif
