/* Function names, paths, sorted lists, and the built-in rules. */
#include "staged_run.h"

#include "analysis/blame/rules.h"
#include "analysis/sorted.h"
#include "analysis/symbols/names.h"

static void symbols_lose_parameters_and_decorations(void **state)
{
    static const char *const cases[][2] = {
        {"_ZN3Net7forwardEi", "Net::forward"},
        {"_ZN5BatchD2Ev", "Batch::~Batch"},
        {"_Z10cudaMallocIfE9cudaErrorPPT_m", "cudaMalloc<float>"},
        {"_ZN12_GLOBAL__N_14loadB5cxx11Ev.cold", "load"},
        {"train.constprop.0", "train"},
        {"_ZZ4mainENKUliE0_clEi", "main::{lambda}::operator()"},
        {"_ZZ4mainENK3$_1clEv", "main::{lambda}::operator()"},
        {"_Znot a name", "_Znot a name"},
    };
    struct arena *arena = &((struct stage *)*state)->report.arena;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(demangled(arena, cases[i][0]), cases[i][1]);
}

static void templates_and_versions_can_be_left_out(void **state)
{
    struct arena *arena = &((struct stage *)*state)->report.arena;
    assert_string_equal(without_templates(arena, "a<b<c>, d>::operator<<", ""), "a::operator<<");
    assert_string_equal(without_templates(arena, "a<b>::operator->", "<...>"),
                        "a<...>::operator->");
    assert_string_equal(without_version(arena, "cuMemcpy_v2_ptds"), "cuMemcpy");
    assert_string_equal(without_version(arena, "nppiMalloc_8u_C1"), "nppiMalloc_8u_C1");
}

static void paths_are_joined_and_tidied(void **state)
{
    struct arena *arena = &((struct stage *)*state)->report.arena;
    assert_string_equal(joined_path(arena, "/p/build", "../src/./a.c"), "/p/src/a.c");
    assert_string_equal(joined_path(arena, "/p", "/q//a.c"), "/q/a.c");
    assert_string_equal(joined_path(arena, ".", "../../a.c"), "../../a.c");
}

static void long_lists_are_sorted_and_searched(void **state)
{
    struct arena *arena = &((struct stage *)*state)->report.arena;
    LIST(uint64_t) keys = {0};
    for (uint64_t i = 0; i < 5000; i++)
        *ARENA_PUSH(arena, keys) = (i * 2003 % 5000 + 1) * 1000003;
    SORT_BY_KEY(keys);
    for (uint64_t i = 0; i < 5000; i++)
        assert_int_equal(keys.items[i], (i + 1) * 1000003);
    assert_ptr_equal(LAST_AT_MOST(keys, 3000008), &keys.items[1]);
    assert_null(LAST_AT_MOST(keys, 5));
}

static void rules_fit_what_they_are_meant_for_and_no_more(void **state)
{
    static const struct {
        const char *text;
        enum rule_field field;
        enum trait trait;
        bool fits;
    } cases[] = {
        {"cublasCreate_v2", FIELD_FUNCTION, TRAIT_CREATE, true},
        {"cudnnCreateTensorDescriptor", FIELD_FUNCTION, TRAIT_CREATE, false},
        {"Managed::operator new", FIELD_FUNCTION, TRAIT_WRAPPER, true},
        {"PinnedAllocator::allocate", FIELD_FUNCTION, TRAIT_WRAPPER, true},
        {"Net::allocate", FIELD_FUNCTION, TRAIT_WRAPPER, false},
        {"safecudamalloc", FIELD_WORD, TRAIT_WRAPPER, true},
        {"testmalloc", FIELD_WORD, TRAIT_WRAPPER, false},
        {"/home/ada/thrust/main.cu", FIELD_FILE, TRAIT_HELPER, false},
        {"/home/ada/torch/train.py", FIELD_PATH, TRAIT_FRAMEWORK, false},
        {"/opt/conda/lib/python3.12/runpy.py", FIELD_PATH, TRAIT_INSTALLED, true},
        {"/usr/local/lib/libours.so", FIELD_PATH, TRAIT_INSTALLED, false},
        {"libcuda_helpers.so", FIELD_MODULE, TRAIT_CUDA, false},
    };
    struct rules rules = {0};
    rules_read(&rules, &((struct stage *)*state)->report.arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct traits traits = {0};
        rules_match(&rules, cases[i].field, cases[i].text, &traits);
        if (has_trait(traits, cases[i].trait) != cases[i].fits)
            fail_msg("wrong about %s", cases[i].text);
    }
    rules_free(&rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(symbols_lose_parameters_and_decorations),
        STAGED_TEST(templates_and_versions_can_be_left_out),
        STAGED_TEST(paths_are_joined_and_tidied),
        STAGED_TEST(long_lists_are_sorted_and_searched),
        STAGED_TEST(rules_fit_what_they_are_meant_for_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
