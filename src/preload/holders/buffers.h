/* Asks the frameworks' objects where their memory is. Only their native code is called, so no
 * property, override or mode of the program's runs. */
#ifndef CMT_HOLDERS_BUFFERS_H
#define CMT_HOLDERS_BUFFERS_H

#include "preload/holders/heap.h"

struct torch;

/* ROLE_LEAF if the type is of no framework. It only reads. */
enum role buffer_role(object *type);

/* Asks the nodes that are to be asked, and those that they lead to. */
void buffers_ask(struct heap *heap, struct torch *torch);

#endif
