/* The table that ties the report's structs to their JSON names, for the writer and the reader. */
#ifndef CMT_FIELDS_H
#define CMT_FIELDS_H

#include "report/report.h"

enum field_type {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_INT_OR_NULL, /* -1 is null */
    FIELD_INT64,
    FIELD_UINT32,
    FIELD_UINT64,
    FIELD_ADDRESS, /* a hexadecimal string */
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_ENUM,
    FIELD_FRAME,   /* a pointer to a shared frame: an object, or an index into "frames" */
    FIELD_STRUCT,  /* an object */
    FIELD_POINTER, /* an object, held by pointer */
    FIELD_FLAT,    /* a struct whose fields stand among those of its owner */
    FIELD_PIDS,    /* of a finding; these two follow from its shares */
    FIELD_RANKS,
};

enum field_flag {
    IS_LIST = 1,     /* a LIST of the type */
    IS_OPTIONAL = 2, /* left out when it is zero, null or empty */
    IS_REQUIRED = 4, /* the reader insists on it */
    IS_BY_INDEX = 8, /* frames in it are written as indexes */
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    unsigned flags;
    const struct shape *shape;
    const char *const *names; /* of an enum */
    size_t name_count;
};

struct shape {
    const struct field *fields;
    size_t count;
    size_t size; /* of the struct */
};

/* Any LIST. It is copied in and out, since each LIST is a type of its own. */
struct any_list {
    char *items;
    size_t count;
};

extern const struct shape report_shape, frame_shape;

/* Of one value: for a list, of one item. */
size_t field_size(const struct field *field);

#endif
