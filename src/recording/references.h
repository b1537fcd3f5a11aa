/* Brings every index, offset and enum of a recording that was just read into range. */
#ifndef CMT_REFERENCES_H
#define CMT_REFERENCES_H

#include "recording/reader.h"

/* What was out of range becomes none, and is counted as damage. */
void references_check(struct recording *recording);

#endif
