/* Where CUPTI is looked for: the loader's own paths, then the usual homes of the CUDA Toolkit. */
#ifndef CMT_CUPTI_SEARCH_H
#define CMT_CUPTI_SEARCH_H

/* The handle of the first that `open`, which works like dlopen, can load and that the driver of
 * this version (cuDriverGetVersion's) supports; or null. One thread at a time. */
void *cupti_open(int driver_version, void *(*open)(const char *, int));

#endif
