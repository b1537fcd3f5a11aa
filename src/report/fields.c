#include "report/fields.h"

/* clang-format off */
#define TYPE_OF(value) _Generic((value), \
    bool: FIELD_BOOL, int: FIELD_INT, int64_t: FIELD_INT64, uint32_t: FIELD_UINT32, \
    uint64_t: FIELD_UINT64, double: FIELD_REAL, const char *: FIELD_TEXT, \
    const struct frame *: FIELD_FRAME)
#define MEMBER(member) (((OWNER *)0)->member)
#define ROW(json, member, kind, ...) \
    {.name = (json), .offset = offsetof(OWNER, member), .type = (kind), __VA_ARGS__}

#define NAMED(json, member, ...) ROW(json, member, TYPE_OF(MEMBER(member)), __VA_ARGS__)
#define VALUE(member, ...) NAMED(#member, member, __VA_ARGS__)
#define TIME(member) NAMED(#member "_ns", member, )
#define VALUES(json, member, more) \
    ROW(json, member, TYPE_OF(*MEMBER(member).items), .flags = IS_LIST | (more))
#define NULLABLE(member) ROW(#member, member, FIELD_INT_OR_NULL, )
#define ADDRESS(member) ROW(#member, member, FIELD_ADDRESS, )
#define ENUM(member, words, ...) \
    ROW(#member, member, FIELD_ENUM, .names = (words), .name_count = COUNT_OF(words), __VA_ARGS__)
#define OBJECT(json, member, of) ROW(json, member, FIELD_STRUCT, .shape = &of##_shape)
#define OBJECTS(json, member, of, more) \
    ROW(json, member, FIELD_STRUCT, .shape = &of##_shape, .flags = IS_LIST | (more))
#define POINTER(json, member, of) ROW(json, member, FIELD_POINTER, .shape = &of##_shape, OPTIONAL)
#define FLAT(member, of) ROW(#member, member, FIELD_FLAT, .shape = &of##_shape)
#define OPTIONAL .flags = IS_OPTIONAL
#define REQUIRED .flags = IS_REQUIRED
#define PLACE ENUM(resource, resource_names), NULLABLE(device)

#define FIELDS(name, ...) static const struct field name##_fields[] = {__VA_ARGS__}
#define SHAPE_OF(name) {name##_fields, COUNT_OF(name##_fields), sizeof(OWNER)}
#define SHAPE(name, ...) \
    FIELDS(name, __VA_ARGS__); \
    static const struct shape name##_shape = SHAPE_OF(name)

static const char *const event_names[] = {"alloc", "free", "teardown"};
static const char *const excuse_names[] = {NULL, "suppressed", "baseline", "max-leak"};
static const char *const notice_names[] = {"info", "incomplete", "no-cuda", "unfinished",
                                           "few-iterations"};
static const char *const ending_names[] = {"exit", "exec", "killed", "running", "unknown"};
static const char *const outcome_names[] = {NULL, "grows", "still-rising", "bounded", "dropped"};
static const char *const oom_cause_names[] = {NULL, "leak", "fragmentation", "cache",
                                              "other-processes", "cap", "too-large"};
#define MEMORY_KIND_NAME(id, name, label) name,
static const char *const memory_kind_names[] = {MEMORY_KIND_TABLE(MEMORY_KIND_NAME)};
static const char *const verdict_names[] = {"clean", "failed", "incomplete"};

#define OWNER struct frame
FIELDS(frame, VALUE(function), VALUE(file), VALUE(line), VALUE(module), VALUE(offset, OPTIONAL),
       VALUE(source, OPTIONAL), VALUE(inlined, OPTIONAL), VALUE(python, OPTIONAL),
       VALUE(mine, OPTIONAL), VALUE(binary_lost, OPTIONAL));
const struct shape frame_shape = SHAPE_OF(frame);
#undef OWNER

#define OWNER struct library_stack
SHAPE(library_stack, VALUES("stack", stack, 0));
#undef OWNER

#define OWNER struct trace
SHAPE(trace, VALUE(call), VALUE(site), VALUES("stack", stack, 0), VALUE(truncated, OPTIONAL));
#undef OWNER

#define OWNER struct series_rate
SHAPE(series_rate, VALUE(unit), VALUE(count), VALUE(bytes));
#undef OWNER

#define OWNER struct growth
SHAPE(per_iteration, VALUE(count), VALUE(bytes));
SHAPE(growth, VALUE(unit), VALUE(inferred), VALUE(conclusive), VALUE(iterations),
      VALUE(bytes_per_hour), VALUES("floor", floor, 0),
      OBJECTS("other_series", other_series, series_rate, IS_OPTIONAL), VALUE(group, OPTIONAL),
      VALUE(leads, OPTIONAL), ENUM(outcome, outcome_names, OPTIONAL), VALUE(doubt, OPTIONAL),
      VALUE(piled_count, OPTIONAL), VALUE(piled_bytes, OPTIONAL), VALUE(held_at_exit, OPTIONAL),
      VALUE(bytes_per_second, OPTIONAL));
#undef OWNER

#define OWNER struct growth_group
SHAPE(group, VALUE(site), VALUE(unit), VALUE(count), VALUE(bytes));
#undef OWNER

#define OWNER struct mark_row
SHAPE(mark_row, VALUE(label), VALUE(merged), TIME(time), VALUE(live_bytes), VALUE(live_count),
      VALUE(pool_bytes), VALUE(peak_bytes), VALUE(change));
#undef OWNER

#define OWNER struct mark_series
SHAPE(series, VALUE(name), VALUE(marks), VALUE(headline), OBJECTS("rows", rows, mark_row, 0));
#undef OWNER

#define OWNER struct forecast
SHAPE(forecast, NULLABLE(device), VALUE(unit), VALUE(iterations_left), VALUE(seconds_left));
#undef OWNER

#define OWNER struct curve
SHAPE(curve, VALUE(pool, OPTIONAL), VALUE(site, OPTIONAL), PLACE, VALUES("bytes", bytes, 0));
#undef OWNER

#define OWNER struct timeline
SHAPE(timeline, VALUES("times_ns", times, 0), VALUES("peaks", peaks, 0),
      OBJECTS("devices", devices, curve, 0), OBJECTS("pools", pools, curve, 0),
      OBJECTS("sites", sites, curve, 0));
#undef OWNER

#define OWNER struct process_history
SHAPE(process_history, OBJECTS("series", series, series, 0),
      OBJECTS("forecasts", forecasts, forecast, 0), OBJECT("timeline", timeline, timeline));
#undef OWNER

#define OWNER struct growth_summary
SHAPE(growth_summary, VALUE(judged), VALUE(why_not), VALUE(iterations), VALUE(unit),
      OBJECTS("groups", groups, group, 0));
#undef OWNER

#define OWNER struct history_entry
SHAPE(history, ENUM(event, event_names, REQUIRED), VALUE(label), TIME(time), VALUE(thread),
      FLAT(trace, trace));
#undef OWNER

#define OWNER struct share
SHAPE(share, VALUE(process, REQUIRED), VALUE(count), VALUE(bytes),
      NAMED("time_ns", time, OPTIONAL));
#undef OWNER

#define OWNER struct holder
SHAPE(holder, PLACE, VALUE(pool, OPTIONAL), VALUE(count), VALUE(bytes), FLAT(trace, trace));
#undef OWNER

#define OWNER struct balance
SHAPE(balance, VALUE(whole_device), TIME(time), VALUE(charged), VALUE(blocks), VALUE(rounding),
      VALUE(pool_cache), VALUE(context), VALUE(streams), VALUE(local_memory), VALUE(remainder),
      VALUE(remainder_grows), VALUE(remainder_rise), VALUE(earlier, OPTIONAL));
#undef OWNER

#define OWNER struct parting
SHAPE(parting, VALUE(site, OPTIONAL), VALUE(caller, OPTIONAL));
#undef OWNER

#define OWNER struct memory_row
SHAPE(memory_row, VALUE(count), VALUE(bytes), VALUE(module, OPTIONAL), VALUE(shape, OPTIONAL),
      VALUE(dtype, OPTIONAL), FLAT(place, parting));
#undef OWNER

#define OWNER struct memory_part
SHAPE(memory_part, ENUM(kind, memory_kind_names, REQUIRED), VALUE(pool, OPTIONAL), VALUE(count),
      VALUE(bytes), OBJECTS("rows", rows, memory_row, 0));
#undef OWNER

#define OWNER struct pin
SHAPE(pin, VALUE(count), VALUE(bytes), VALUE(pinned_bytes), FLAT(place, parting));
#undef OWNER

#define OWNER struct segment_use
SHAPE(segment, ADDRESS(address), VALUE(size), VALUE(pin, OPTIONAL), VALUES("used", used, 0));
#undef OWNER

#define OWNER struct pool_layout
SHAPE(layout, VALUE(name), VALUE(reserved), VALUE(in_use), VALUE(largest_gap), VALUE(empty),
      VALUE(is_mapped), OBJECTS("pins", pins, pin, 0), OBJECTS("segments", segments, segment, 0));
#undef OWNER

#define OWNER struct breakdown
SHAPE(breakdown, TIME(time), VALUE(bytes), OBJECTS("parts", parts, memory_part, 0),
      OBJECTS("pools", pools, layout, 0));
#undef OWNER

#define OWNER struct other_process
SHAPE(other_process, VALUE(pid), VALUE(name), VALUE(bytes));
#undef OWNER

#define OWNER struct oom
SHAPE(oom, ENUM(cause, oom_cause_names, OPTIONAL), VALUE(explanation, OPTIONAL),
      VALUE(requested), VALUE(free_bytes), VALUE(total_bytes), VALUE(pool_reserved),
      VALUE(pool_in_use), VALUE(largest_gap), VALUE(fragmented), VALUE(recovered), VALUE(injected),
      VALUE(missing_bytes, OPTIONAL), VALUE(cause_bytes, OPTIONAL), VALUE(cap, OPTIONAL),
      VALUE(others_bytes, OPTIONAL), OBJECTS("others", others, other_process, IS_OPTIONAL),
      POINTER("balance", balance, balance), POINTER("memory", memory, breakdown),
      OBJECTS("holders", holders, holder, 0));
#undef OWNER

#define OWNER struct listed_block
SHAPE(block, ADDRESS(address), VALUE(size), TIME(age), ADDRESS(context), VALUE(pid),
      NULLABLE(device), VALUE(thread), VALUE(serial), VALUE(iteration),
      VALUE(held_by, OPTIONAL));
#undef OWNER

#define HOLD_WAY_NAME(id, name) name,
static const char *const hold_way_names[] = {HOLD_WAY_TABLE(HOLD_WAY_NAME)};

#define OWNER struct held_by
SHAPE(held_by, VALUE(path, REQUIRED), VALUE(count), VALUE(bytes), VALUE(site),
      VALUE(function, OPTIONAL), ENUM(through, hold_way_names), VALUE(passes, OPTIONAL),
      VALUE(bound, OPTIONAL), VALUE(description, OPTIONAL), VALUE(hint, OPTIONAL));
#undef OWNER

#define OWNER struct finding
SHAPE(finding, ENUM(kind, kind_names, REQUIRED), VALUE(failing), PLACE, VALUE(pool, OPTIONAL),
      VALUE(count), VALUE(bytes), POINTER("per_iteration", growth, per_iteration),
      VALUE(fingerprint), ENUM(excuse, excuse_names, OPTIONAL), ENUM(cause, cause_names, OPTIONAL),
      VALUE(hint, OPTIONAL), VALUES("notes", notes, IS_OPTIONAL), VALUE(reason, OPTIONAL),
      VALUE(kept, OPTIONAL), VALUE(is_earlier, OPTIONAL), VALUE(third_party, OPTIONAL), VALUE(is_segment, OPTIONAL),
      OBJECTS("shares", shares, share, 0), {.name = "pids", .type = FIELD_PIDS},
      {.name = "ranks", .type = FIELD_RANKS}, FLAT(trace, trace),
      OBJECTS("inside", trace.inside, library_stack, IS_OPTIONAL),
      VALUE(has_baseline_note, OPTIONAL),
      OBJECTS("history", history, history, 0), POINTER("growth", growth, growth),
      POINTER("shortage", oom, oom), VALUE(limit, OPTIONAL),
      POINTER("return_trip", return_trip, trace),
      POINTER("failed_allocation", failed_allocation, trace),
      OBJECTS("held_by", held_by, held_by, IS_OPTIONAL),
      OBJECTS("blocks", blocks, block, IS_OPTIONAL));
#undef OWNER

#define OWNER struct usage
SHAPE(usage, VALUE(process, REQUIRED), PLACE, VALUE(pool, OPTIONAL), VALUE(is_segment, OPTIONAL),
      VALUE(live_count), VALUE(live_bytes), VALUE(peak_count), VALUE(peak_bytes),
      VALUE(total_count), VALUE(total_bytes), FLAT(trace, trace));
#undef OWNER

#define OWNER struct pool_use
SHAPE(pool, VALUE(name), NULLABLE(device), VALUE(reserved), VALUE(in_use), VALUE(cached),
      VALUE(largest_gap), VALUE(blocks), VALUE(opaque), VALUE(advice, OPTIONAL));
#undef OWNER

#define OWNER struct device_use
SHAPE(device, NULLABLE(device), VALUE(name), VALUE(live_bytes), VALUE(peak_bytes),
      VALUE(total_bytes), VALUE(capacity), POINTER("balance", balance, balance),
      POINTER("peak", peak, breakdown));
#undef OWNER

#define OWNER struct copy_use
SHAPE(copy, ENUM(direction, direction_names), NULLABLE(from_device), NULLABLE(to_device),
      VALUE(calls), VALUE(bytes), FLAT(trace, trace));
#undef OWNER

#define OWNER struct walks
SHAPE(walks, VALUE(count), TIME(time), TIME(longest), VALUE(longest_objects));
#undef OWNER

#define OWNER struct process
SHAPE(process, VALUE(pid, REQUIRED), VALUE(command), NULLABLE(rank), ENUM(ended, ending_names),
      VALUE(peak_bytes), VALUE(live_bytes), VALUE(parent_pid), VALUE(host), VALUE(recording),
      VALUE(stopped_by_parent, OPTIONAL), VALUE(joined_late, OPTIONAL),
      VALUE(exit_status), VALUE(dump_number, OPTIONAL), VALUE(used_cuda), TIME(began),
      TIME(duration), TIME(peak_time), VALUE(allocations), VALUE(frees), VALUE(skipped_kernels),
      OBJECTS("devices", devices, device, 0), OBJECTS("pools", pools, pool, 0),
      OBJECTS("copies", copies, copy, 0), POINTER("walks", walks, walks),
      FLAT(history, process_history));
#undef OWNER

#define OWNER struct notice
SHAPE(notice, ENUM(kind, notice_names, REQUIRED), VALUE(message), VALUE(blocking),
      VALUE(partial, OPTIONAL));
#undef OWNER

#define OWNER struct suppression_use
SHAPE(suppression, VALUE(file), VALUE(line), VALUE(text), VALUE(findings), VALUE(count),
      VALUE(bytes), VALUE(exceeded));
#undef OWNER

#define OWNER struct fixed_finding
SHAPE(fixed, VALUE(fingerprint), VALUE(description));
#undef OWNER

#define OWNER struct change
SHAPE(change, PLACE, VALUE(count_before), VALUE(bytes_before), VALUE(count_after),
      VALUE(bytes_after), FLAT(trace, trace));
#undef OWNER

#define OWNER struct kind_change
SHAPE(kind_change, ENUM(kind, memory_kind_names, REQUIRED), VALUE(pool, OPTIONAL),
      VALUE(module, OPTIONAL), VALUE(bytes_before), VALUE(bytes_after));
#undef OWNER

#define OWNER struct peak_comparison
SHAPE(peak_comparison, VALUE(bytes_before), VALUE(bytes_after),
      OBJECTS("kinds", kinds, kind_change, 0), OBJECTS("sites", sites, change, 0));
#undef OWNER

#define OWNER struct comparison
SHAPE(comparison, VALUE(before), VALUE(after), OBJECTS("changes", changes, change, 0),
      POINTER("peak", peak, peak_comparison));
#undef OWNER

/* "schema" stands before these and "frames" after them. Processes precede what refers to them. */
#define OWNER struct report
FIELDS(report, ENUM(verdict, verdict_names, REQUIRED), VALUE(simulated),
       VALUE(command_status, OPTIONAL),
       VALUE(selection, OPTIONAL), OBJECT("growth", growth, growth_summary),
       OBJECTS("notices", notices, notice, 0),
       OBJECTS("processes", processes, process, IS_REQUIRED),
       OBJECTS("findings", findings, finding, IS_REQUIRED),
       POINTER("comparison", comparison, comparison),
       OBJECTS("suppressions", suppressions, suppression, 0), OBJECTS("fixed", fixed, fixed, 0),
       OBJECTS("usage", usage, usage, IS_BY_INDEX));
const struct shape report_shape = SHAPE_OF(report);
#undef OWNER
/* clang-format on */

size_t field_size(const struct field *field)
{
    switch (field->type) {
    case FIELD_BOOL:
        return sizeof(bool);
    case FIELD_INT:
    case FIELD_INT_OR_NULL:
    case FIELD_UINT32:
    case FIELD_ENUM:
        return sizeof(uint32_t);
    case FIELD_TEXT:
    case FIELD_FRAME:
    case FIELD_POINTER:
        return sizeof(void *);
    case FIELD_STRUCT:
    case FIELD_FLAT:
        return field->shape->size;
    default:
        return sizeof(uint64_t);
    }
}
