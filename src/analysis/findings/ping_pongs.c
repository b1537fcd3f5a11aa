/* Buffers that are copied to and fro. */
#include "analysis/findings/findings.h"

enum {
    LEAST_TRIPS = 20
};

/* The trips between two calls, whichever of them came first. */
struct route {
    const struct trace *there, *back;
    int device;
    struct rec_amount trips;
};

static void add_trips(struct accounting *accounting, struct route *route,
                      const struct rec_ping_pong *record)
{
    const struct rec_copy *there = &accounting->recording->copies.items[record->there];
    if (!route->trips.count)
        route->device = there->from_device == NO_DEVICE ? there->to_device : there->from_device;
    add_amount(&route->trips, record->trips);
}

static const struct trace *trace_of_copy(struct accounting *accounting, uint32_t index)
{
    const struct rec_copy *copy = &accounting->recording->copies.items[index];
    return accounting_trace(accounting, copy->where, copy->call);
}

void find_ping_pongs(struct accounting *accounting)
{
    struct map known = {0};
    LIST(struct route *) routes = {0};
    EACH (record, accounting->recording->ping_pongs) {
        if (!record->trips.count)
            continue;
        const struct trace *there = trace_of_copy(accounting, record->there);
        const struct trace *back = trace_of_copy(accounting, record->back);
        const uintptr_t key[] = {MIN((uintptr_t)there, (uintptr_t)back),
                                 MAX((uintptr_t)there, (uintptr_t)back)};
        bool is_new;
        struct route *route = MAP_AT(&known, key, struct route, &is_new);
        if (is_new) {
            *route = (struct route){.there = there, .back = back};
            *ARENA_PUSH(&accounting->scratch, routes) = route;
        }
        add_trips(accounting, route, record);
    }
    EACH (item, routes) {
        const struct route *route = *item;
        struct finding model = {
            .kind = KIND_PING_PONG,
            .resource = RESOURCE_DEVICE,
            .device = route->device,
            .count = route->trips.count,
            .bytes = route->trips.bytes,
            .trace = *route->there,
            .return_trip = route->back,
            .hint = "could the data stay on one side between these copies?",
        };
        bool is_new;
        if (route->trips.count >= LEAST_TRIPS)
            add_finding(accounting, &model, &is_new);
    }
    map_free(&known);
}
