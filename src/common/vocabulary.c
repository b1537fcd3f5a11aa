#include "common/vocabulary.h"

#include <stddef.h>

#define SECOND(id, second, ...) second,
#define THIRD(id, second, third) third,
#define RESOURCE_CLASS(id, name, class, phrase) CLASS_##class,
#define RESOURCE_PHRASE(id, name, class, phrase) phrase,
#define KIND_ROW(id, name, ...) {__VA_ARGS__},

const char *const resource_names[] = {RESOURCE_TABLE(SECOND)};
const char *const resource_phrases[] = {RESOURCE_TABLE(RESOURCE_PHRASE)};
const enum resource_class resource_classes[] = {RESOURCE_TABLE(RESOURCE_CLASS)};
const char *const kind_names[] = {KIND_TABLE(SECOND)};
const struct kind_row kind_rows[] = {KIND_TABLE(KIND_ROW)};
const char *const cause_names[] = {NULL, CAUSE_TABLE(SECOND)};
const char *const cause_phrases[] = {NULL, CAUSE_TABLE(THIRD)};
const char *const direction_names[] = {"host-to-device", "device-to-host", "device-to-device",
                                       "host-to-host"};
