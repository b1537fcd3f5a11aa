#include "analysis/symbols/debug_info.h"

#include "analysis/map.h"
#include "analysis/sorted.h"
#include "analysis/symbols/names.h"
#include "analysis/symbols/variables.h"
#include "common/text.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>

enum {
    MAX_NESTING = 200, /* This bounds every walk, since a damaged file may have cycles. */
};

static const char unnamed[] = "{unnamed}";

struct range {
    uint64_t low, high;
    Dwarf_Die die;
    Dwarf_Die lines; /* This has the line table. With split DWARF it is not `die`. */
};

typedef LIST(struct range) ranges;

/* A scope is a namespace, a class or a function. */
struct scope {
    uint64_t offset, parent; /* The parent is 0 at the top of a unit. */
    const char *name;
};

struct unit {
    ranges functions;
    LIST(struct scope) scopes;
};

struct debug_info {
    struct arena *arena;
    ranges units;
    struct map indexed; /* This maps a Dwarf_CU to its struct unit. */
    struct map names;   /* This maps a function's entry to its name. */
};

static void add_ranges(struct arena *arena, ranges *list, Dwarf_Die *covering, Dwarf_Die *die)
{
    Dwarf_Addr base, low, high;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(covering, next, &base, &low, &high)) > 0;)
        if (low > 1 && low < high) /* The linker puts what it discarded at 0 or 1. */
            *ARENA_PUSH(arena, *list) = (struct range){low, high, *die, *covering};
}

static struct range *range_around(const ranges *list, uint64_t address)
{
    struct range *range = LAST_AT_MOST(*list, address);
    return range && address < range->high ? range : NULL;
}

struct debug_info *debug_info_open(struct arena *arena, Dwarf *dwarf)
{
    struct debug_info *info = ARENA_NEW(arena, struct debug_info);
    info->arena = arena;
    Dwarf_Die die, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_ranges(arena, &info->units, &die,
                       type == DW_UT_skeleton && split.addr ? &split : &die);
    SORT_BY_KEY(info->units);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    map_free(&info->indexed);
    map_free(&info->names);
}

#define EACH_CHILD(child, parent)                                \
    for (bool more_ = dwarf_child(parent, &(child)) == 0; more_; \
         more_ = dwarf_siblingof(&(child), &(child)) == 0)

static bool is_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram || tag == DW_TAG_module;
}

static void index_children(struct arena *arena, struct unit *unit, Dwarf_Die *die, uint64_t parent,
                           int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING)
        return;
    EACH_CHILD (child, die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block)
            index_children(arena, unit, &child, parent, depth + 1);
        if (!is_scope(tag))
            continue;
        const char *name = dwarf_diename(&child);
        if (!name && tag != DW_TAG_namespace)
            name = unnamed;
        uint64_t offset = dwarf_dieoffset(&child);
        *ARENA_PUSH(arena, unit->scopes) = (struct scope){offset, parent, name};
        if (tag == DW_TAG_subprogram)
            add_ranges(arena, &unit->functions, &child, &child);
        index_children(arena, unit, &child, offset, depth + 1);
    }
}

static struct unit *unit_of(struct debug_info *info, Dwarf_Die *die)
{
    bool is_new;
    struct unit *unit = MAP_AT(&info->indexed, die->cu, struct unit, &is_new);
    Dwarf_Die top;
    if (is_new && dwarf_diecu(die, &top, NULL, NULL)) {
        index_children(info->arena, unit, &top, 0, 0);
        SORT_BY_KEY(unit->functions);
    }
    return unit;
}

static bool follow(Dwarf_Die *die, unsigned attribute_name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, attribute_name, &attribute), target) != NULL;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_NESTING; i++)
        if (!follow(&die, DW_AT_abstract_origin, &die) && !follow(&die, DW_AT_specification, &die))
            break;
    return die;
}

static const char *linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
               ?: dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

static const struct scope *scope_at(const struct unit *unit, uint64_t offset)
{
    const struct scope *scope = LAST_AT_MOST(unit->scopes, offset);
    return scope && scope->offset == offset ? scope : NULL;
}

/* gcc gives functions of internal linkage no mangled name. */
static const char *name_by_scopes(struct debug_info *info, Dwarf_Die *declaration)
{
    const char *name = dwarf_diename(declaration);
    const struct unit *unit = unit_of(info, declaration);
    const struct scope *scope = scope_at(unit, dwarf_dieoffset(declaration));
    while (name && scope && scope->parent < scope->offset &&
           (scope = scope_at(unit, scope->parent)))
        if (scope->name)
            name = arena_printf(info->arena, "%s::%s",
                                scope->name == unnamed && starts_with(name, "operator()")
                                    ? "{lambda}"
                                    : scope->name,
                                name);
    return name;
}

static const char *function_name(struct debug_info *info, Dwarf_Die *die);

static bool is_openmp_region(const char *name)
{
    return name && (strstr(name, "._omp_") || strstr(name, ".omp_"));
}

/* Finds the function that begins last before the region, in the same file. A lambda is passed over,
 * since it has mostly ended by then. */
static bool find_function_before(struct debug_info *info, Dwarf_Die *region, Dwarf_Die *found)
{
    const char *file = dwarf_decl_file(region);
    int limit = 0, best = 0, line;
    dwarf_decl_line(region, &limit);
    Dwarf_Die die;
    EACH (scope, unit_of(info, region)->scopes) {
        if (!scope->name || scope->name == unnamed || is_openmp_region(scope->name) ||
            starts_with(scope->name, "operator()") ||
            !dwarf_offdie(dwarf_cu_getdwarf(region->cu), scope->offset, &die) ||
            dwarf_tag(&die) != DW_TAG_subprogram || dwarf_decl_line(&die, &line) != 0 ||
            line <= best || line > limit || !same_text(dwarf_decl_file(&die), file))
            continue;
        best = line;
        *found = die;
    }
    return best > 0;
}

/* A region is shown as the function that it is written in. gcc's entry for it lies inside that
 * function's. Otherwise its name begins with the function's symbol, except before clang 17. */
static const char *region_name(struct debug_info *info, Dwarf_Die *region, const char *symbol)
{
    const struct scope *scope = scope_at(unit_of(info, region), dwarf_dieoffset(region));
    Dwarf_Die function;
    bool is_nested = scope && scope->parent &&
                     dwarf_offdie(dwarf_cu_getdwarf(region->cu), scope->parent, &function) &&
                     dwarf_tag(&function) == DW_TAG_subprogram;
    if (is_nested || (*symbol == '.' && find_function_before(info, region, &function)))
        return function_name(info, &function);
    return demangled(info->arena, symbol);
}

static const char *function_name(struct debug_info *info, Dwarf_Die *die)
{
    Dwarf_Die declaration = declaration_of(*die);
    bool is_new;
    const char **name = MAP_AT(&info->names, declaration.addr, const char *, &is_new);
    if (is_new) {
        const char *mangled = linkage_name(die), *plain = dwarf_diename(&declaration);
        if (is_openmp_region(mangled ?: plain))
            *name = region_name(info, &declaration, mangled ?: plain);
        else if (mangled || (plain && starts_with(plain, "_Z")))
            *name = demangled(info->arena, mangled ?: plain);
        else
            *name = name_by_scopes(info, &declaration);
    }
    return *name;
}

static const char *whole_path(struct debug_info *info, Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    return file ? joined_path(info->arena, folder, file) : NULL;
}

static Dwarf_Word number(Dwarf_Die *die, unsigned attribute_name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, attribute_name, &attribute), &value) == 0 ? value : 0;
}

static struct source_line line_at(struct debug_info *info, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int line_number;
    if (!line || dwarf_lineno(line, &line_number) != 0)
        return (struct source_line){0};
    return (struct source_line){.file = whole_path(info, unit, dwarf_linesrc(line, NULL, NULL)),
                                .line = (uint32_t)line_number};
}

static struct source_line line_of_call(struct debug_info *info, struct range *unit,
                                       Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&unit->lines, &files, NULL) != 0)
        return (struct source_line){0};
    const char *file = dwarf_filesrc(files, number(inlined, DW_AT_call_file), NULL, NULL);
    return (struct source_line){.file = whole_path(info, &unit->lines, file),
                                .line = (uint32_t)number(inlined, DW_AT_call_line)};
}

static bool is_block(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_inlined_subroutine || dwarf_tag(die) == DW_TAG_lexical_block;
}

static bool find_inlined(Dwarf_Die *parent, uint64_t address, Dwarf_Die *found, int depth)
{
    Dwarf_Die child;
    EACH_CHILD (child, parent) {
        if (!is_block(&child))
            continue;
        if (dwarf_tag(&child) == DW_TAG_lexical_block) {
            if (depth < MAX_NESTING && find_inlined(&child, address, found, depth + 1))
                return true;
        } else if (dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
    }
    return false;
}

static struct range *function_around(struct debug_info *info, uint64_t address)
{
    struct range *unit = range_around(&info->units, address);
    return unit ? range_around(&unit_of(info, &unit->die)->functions, address) : NULL;
}

source_lines debug_info_lines(struct debug_info *info, uint64_t address)
{
    source_lines lines = {0};
    struct range *unit = range_around(&info->units, address);
    if (!unit)
        return lines;
    Dwarf_Die chain[MAX_NESTING];
    size_t depth = 0;
    const struct range *function = function_around(info, address);
    if (function)
        chain[depth++] = function->die;
    while (depth && depth < MAX_NESTING &&
           find_inlined(&chain[depth - 1], address, &chain[depth], 0))
        depth++;

    struct source_line line = line_at(info, &unit->lines, address);
    if (!function && line.file)
        *ARENA_PUSH(info->arena, lines) = line;
    while (depth-- > 0) {
        line.function = function_name(info, &chain[depth]);
        *ARENA_PUSH(info->arena, lines) = line;
        if (depth > 0)
            line = line_of_call(info, unit, &chain[depth]);
    }
    return lines;
}

struct jumps {
    const char *callee;
    size_t count;
    uint64_t after; /* This is the address after the last of them. */
};

/* DWARF 5 has call sites as standard; before, they were GNU's. */
static void note_jump(struct debug_info *info, Dwarf_Die *site, struct jumps *jumps)
{
    bool gnu = dwarf_tag(site) == DW_TAG_GNU_call_site;
    Dwarf_Die target;
    if (!dwarf_hasattr(site, gnu ? DW_AT_GNU_tail_call : DW_AT_call_tail_call) ||
        !follow(site, gnu ? DW_AT_abstract_origin : DW_AT_call_origin, &target) ||
        strcmp(function_name(info, &target) ?: "", jumps->callee) != 0)
        return;
    Dwarf_Attribute attribute;
    Dwarf_Addr address = 0;
    if (dwarf_formaddr(dwarf_attr(site, DW_AT_call_pc, &attribute), &address) == 0)
        address++; /* clang gives the jump's own address. */
    else
        dwarf_formaddr(dwarf_attr(site, gnu ? DW_AT_low_pc : DW_AT_call_return_pc, &attribute),
                       &address);
    jumps->after = address;
    jumps->count++;
}

static void find_jumps(struct debug_info *info, Dwarf_Die *parent, struct jumps *jumps, int depth)
{
    Dwarf_Die child;
    EACH_CHILD (child, parent) {
        if (dwarf_tag(&child) == DW_TAG_call_site || dwarf_tag(&child) == DW_TAG_GNU_call_site)
            note_jump(info, &child, jumps);
        else if (is_block(&child) && depth < MAX_NESTING)
            find_jumps(info, &child, jumps, depth + 1);
    }
}

source_lines debug_info_tail_call(struct debug_info *info, uint64_t entry, const char *callee)
{
    source_lines lines = {0};
    struct range *function = function_around(info, entry);
    const char *name = function ? function_name(info, &function->die) : NULL;
    if (!name || strcmp(name, callee) == 0)
        return lines;
    struct jumps jumps = {.callee = callee};
    find_jumps(info, &function->die, &jumps, 0);
    if (jumps.count == 1)
        return debug_info_lines(info, jumps.after - 1);
    int line;
    if (jumps.count && dwarf_decl_line(&function->die, &line) == 0) {
        Dwarf_Die *unit = &range_around(&info->units, entry)->lines;
        *ARENA_PUSH(info->arena, lines) = (struct source_line){
            name, whole_path(info, unit, dwarf_decl_file(&function->die)), (uint32_t)line};
    }
    return lines;
}

/* Returns the owner of the outermost variable in the scope that has the slot, or else INT_MAX. An
 * inlined function's parameter stands for what its caller passed. */
static int find_slot_owner(struct slot_query *query, Dwarf_Die *scope, int inlined, int depth)
{
    int owner = INT_MAX;
    Dwarf_Die child;
    EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child), found = INT_MAX;
        bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
        query->has_met_variable |= tag == DW_TAG_variable;
        if (tag == DW_TAG_variable && variable_has_slot(&child, query))
            found = inlined;
        else if (tag == DW_TAG_formal_parameter && variable_has_slot(&child, query))
            found = MAX(inlined - 1, 0);
        else if (is_block(&child) && depth < MAX_NESTING &&
                 (has_code ? dwarf_haspc(&child, query->address) > 0 : tag == DW_TAG_lexical_block))
            found =
                find_slot_owner(query, &child, inlined + (tag != DW_TAG_lexical_block), depth + 1);
        owner = MIN(owner, found);
    }
    return owner;
}

int debug_info_slot_owner(struct debug_info *info, uint64_t address, const struct rec_slot *slot)
{
    struct range *function = function_around(info, address);
    if (!function)
        return SLOT_IS_UNDESCRIBED;
    struct slot_query query = {&function->die, address, slot, false};
    int owner = find_slot_owner(&query, &function->die, 0, 0);
    if (owner != INT_MAX)
        return owner;
    return query.has_met_variable ? SLOT_IS_NO_VARIABLE : SLOT_IS_UNDESCRIBED;
}
