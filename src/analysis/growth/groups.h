/* Findings that grow together. */
#ifndef CMT_GROUPS_H
#define CMT_GROUPS_H

#include "report/report.h"

/* Groups the report's growing findings that have no group yet. */
void groups_form(struct report *report);

#endif
