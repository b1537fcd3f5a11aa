/* Function names, paths, sorted lists, and the built-in known. */
#include "staged_run.h"

#include "analysis/blame/known_code.h"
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
        {"_ZN3Net7forwardEv._omp_fn.0", "Net::forward"},
        {"_Z4loadv.omp_outlined_debug__", "load"},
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
        enum known_field field;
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
        {"/home/ada/app/cuda/bindings/ops.so", FIELD_PATH, TRAIT_HELPER, false},
        {"/tmp/torchinductor_ada/ab/cab3x.py", FIELD_PATH, TRAIT_FRAMEWORK, true},
        {"/ci/cache/mt/cmtlqbwmo4zec5krs5cnaba5rrsuusncmubq72kkhx2pv4i3p5af.py", FIELD_PATH,
         TRAIT_FRAMEWORK, true},
        {"/ci/Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7Q7/cuda_utils.so", FIELD_PATH,
         TRAIT_FRAMEWORK, true},
        {"/srv/ml/classifiers/xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx/train.py", FIELD_PATH,
         TRAIT_FRAMEWORK, false},
        {"/home/ada/yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy/cuda_utils.so", FIELD_PATH,
         TRAIT_FRAMEWORK, false},
        {"/home/ada/ml/classify.py", FIELD_PATH, TRAIT_FRAMEWORK, false},
        {"/home/ada/app/cuda_utils.so", FIELD_PATH, TRAIT_FRAMEWORK, false},
        {"/home/ada/torchinductor_tests/run.py", FIELD_PATH, TRAIT_FRAMEWORK, false},
        {"/v/site-packages/tensorrt_libs/x.so", FIELD_PATH, TRAIT_FRAMEWORK, true},
        {"/v/site-packages/tensorrt_tools/x.so", FIELD_PATH, TRAIT_FRAMEWORK, false},
    };
    struct known_code known = {0};
    known_code_read(&known, &((struct stage *)*state)->report.arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct traits traits = {0};
        known_code_match(&known, cases[i].field, cases[i].text, &traits);
        if (has_trait(traits, cases[i].trait) != cases[i].fits)
            fail_msg("wrong about %s", cases[i].text);
    }
    known_code_free(&known);
}

static void a_module_is_known_by_its_whole_name(void **state)
{
    static const struct {
        const char *name;
        enum trait owner;
    } cases[] = {
        {"libcudart-9335f6a2.so.12", TRAIT_CUDA},
        {"libcuda_helpers.so", TRAIT_USER},
        {"libcudart-shim.so", TRAIT_USER},
        {"_ctypes.cpython-312-x86_64-linux-gnu.so", TRAIT_HELPER},
        {"libkokkos_solver.so", TRAIT_USER},
        {"libc-2.28.so", TRAIT_SYSTEM},
        {"ld-linux-x86-64.so.2", TRAIT_SYSTEM},
        {"libgomp-a34b3233.so.1", TRAIT_SYSTEM},
        {"libcudart.faf08d9a.so.13", TRAIT_CUDA},
        {"libnvjpeg.36e11081.so.13", TRAIT_NVIDIA},
        {"libnccl.plugin.so", TRAIT_USER},
        {"libompute.so", TRAIT_USER},
        {"python3.13t", TRAIT_INTERPRETER},
        {"libpython3.12.so.1.0", TRAIT_INTERPRETER},
        {"python3_host", TRAIT_USER},
        {"libcublasLt.so.13.0.0.19", TRAIT_NVIDIA},
        {"libcudnn_engines_precompiled.so.9", TRAIT_NVIDIA},
        {"libnvinfer_plugin.so.10", TRAIT_NVIDIA},
        {"libnvinfer_my_plugin.so", TRAIT_USER},
        {"libcublas_utils.so", TRAIT_USER},
        {"libnvcompute.so", TRAIT_USER},
        {"libtorch_cuda.so", TRAIT_FRAMEWORK},
        {"libtensorflow_framework.so.2", TRAIT_FRAMEWORK},
        {"libtorch_ops.so", TRAIT_USER},
        {"libmpi_halo.so", TRAIT_USER},
        {"mca_simulation", TRAIT_USER},
    };
    struct arena *arena = &((struct stage *)*state)->report.arena;
    struct known_code known = {0};
    known_code_read(&known, arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct traits traits = {0};
        known_code_match(&known, FIELD_MODULE, module_stem(arena, cases[i].name), &traits);
        if (owner_of(traits) != cases[i].owner)
            fail_msg("wrong about %s", cases[i].name);
    }
    known_code_free(&known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(symbols_lose_parameters_and_decorations),
        STAGED_TEST(templates_and_versions_can_be_left_out),
        STAGED_TEST(paths_are_joined_and_tidied),
        STAGED_TEST(long_lists_are_sorted_and_searched),
        STAGED_TEST(rules_fit_what_they_are_meant_for_and_no_more),
        STAGED_TEST(a_module_is_known_by_its_whole_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
