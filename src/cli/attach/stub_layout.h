/* The stub is a page of code in the target process, followed by its data. These are the offsets in
 * that data, for both the C and the assembly side. */
#ifndef CMT_ATTACH_STUB_LAYOUT_H
#define CMT_ATTACH_STUB_LAYOUT_H

#define STUB_CODE_SIZE 4096

#define STUB_HAS_FORK_HANDLERS 0
#define STUB_FORKS 4 /* This counts the forks that are under way. */
#define STUB_THREAD 8
#define STUB_IS_BUSY 16
#define STUB_START_ERROR 20 /* This is what pthread_create gave. */
#define STUB_FUNCTIONS 24
#define STUB_LIBRARY 80
#define STUB_REQUEST (STUB_LIBRARY + 4096)
#define STUB_HOLDS_FORKS (STUB_REQUEST + 8)
#define STUB_ANSWER (STUB_REQUEST + 16)
#define STUB_ANSWER_SIZE 4096

#endif
