"""When a program gives up, a block is dropped only if no caller's variable led to it."""

import re

import pytest

from error_paths.test_each import HEADER, build, each, faults
from languages.sources import build_with, cuda_flags

HELD = """
    struct model { void *weights, *bias; cudaStream_t stream; };
    struct link { struct link *next; void *block; };
    static int fill(struct model *model) {
        void *weights;
        if (cudaStreamCreate(&model->stream) || cudaMalloc(&weights, 1))
            return -1;
        model->weights = weights;
        return cudaMalloc(&model->bias, 2) ? -1 : 0;
    }
    APART static int fill_apart(struct model *model) { return fill(model); }
    APART static void release(struct model *model) {
        cudaFree(model->weights), cudaFree(model->bias), cudaStreamDestroy(model->stream);
    }
    static int fill_array(void **blocks, int count) {
        for (int i = 0; i < count; i++)
            if (cudaMalloc(&blocks[i], 3))
                return -1;
        return 0;
    }
    APART static int fill_chain(struct link **end) {
        for (int i = 0; i < 9; i++, end = &(*end)->next) {
            *end = calloc(1, sizeof **end);
            if (cudaMalloc(&(*end)->block, 4))
                return -1;
        }
        return 0;
    }
    static __thread struct model *of_thread;
    static void *fill_on_thread(void *model) { return fill_apart(model) ? model : NULL; }
    int main(int argc, char **argv) {
        struct model local, *on_heap = malloc(sizeof local), *shared = malloc(sizeof local);
        struct link *chain = NULL;
        void *array[8], *failed;
        pthread_t thread;
        of_thread = malloc(sizeof local);
        if (fill(&local) || fill_apart(on_heap) || fill_apart(of_thread) ||
            fill_array(array, argc + 3) || fill_chain(&chain))
            return 1;
        pthread_create(&thread, NULL, fill_on_thread, shared);
        pthread_join(thread, &failed);
        CHECK(failed);
        release(&local), release(on_heap), release(of_thread), release(shared);
        for (int i = 0; i < argc + 3; i++)
            cudaFree(array[i]);
        for (; chain; chain = chain->next)
            cudaFree(chain->block);
    }
"""

DROPPED = """
    struct model { void *weights, *bias; };
    static int fill(struct model *model) {
        if (cudaMalloc(&model->weights, 1)) // weights
            return -1;
        return cudaMalloc(&model->bias, 2) ? -1 : 0; // bias
    }
    static int use_local(void) {
        struct model model;
        return fill(&model) || cudaFree(model.weights) || cudaFree(model.bias);
    }
    APART static struct model *create(void) {
        struct model *model = malloc(sizeof *model);
        if (cudaMalloc(&model->weights, 3)) // made
            return NULL;
        if (!cudaMalloc(&model->bias, 4)) // unmade
            return model;
        free(model);
        return NULL;
    }
    static int use_array(int count) {
        void *blocks[8];
        for (int i = 0; i < count; i++)
            if (cudaMalloc(&blocks[i], 5)) // item
                return -1;
        for (int i = 0; i < count; i++)
            cudaFree(blocks[i]);
        return 0;
    }
    int main(int argc, char **argv) {
        struct model *model = create();
        if (!model || use_local() || use_array(argc + 3))
            return 1;
        return cudaFree(model->weights) || cudaFree(model->bias);
    }
"""


@pytest.fixture(params=["gcc -O0", "gcc -O2", "clang -O2"])
def make(request, cmt):
    def program(source):
        name, level = request.param.split()
        include, link = cuda_flags()
        (cmt.folder / "program.c").write_text(HEADER + source)
        flags = ["-g", level, "-pthread", *include, *link, "-lcudart"]
        build_with(cmt, name, "program.c", "-o", "program", *flags)
        return cmt.folder / "program"

    return program


def test_what_a_function_has_put_in_its_callers_memory_is_held(cmt, make):
    result = each(cmt, make(HELD))
    assert faults(result) == []
    assert re.search(r"(\d\d) of \1 error paths tried: 0 faulty", result.stderr)


def test_what_only_a_function_that_returned_could_reach_is_dropped(cmt, make):
    assert faults(each(cmt, make(DROPPED))) == [
        ("leak", "item", "item"),
        ("leak", "made", "unmade"),
        ("leak", "weights", "bias"),
    ]


@pytest.mark.gpu
def test_cudas_own_lists_hold_nothing_for_the_program(cmt):
    program = cmt.compile(HEADER + DROPPED, flags=["-lcudart_static", "-lrt"], runtime=False)
    assert [block for _, block, _ in faults(each(cmt, program))] == ["item", "made", "weights"]


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_containers_and_constructors(cmt, flags):
    source = """
        #include <memory>
        #include <stdexcept>
        #include <vector>
        APART static void grow(std::vector<void *> &blocks, size_t size) {
            for (int i = 0; i < 3; i++) {
                void *block;
                if (cudaMalloc(&block, size)) // grow
                    throw std::bad_alloc();
                blocks.push_back(block);
            }
        }
        APART static void step() {
            std::vector<void *> scratch;
            grow(scratch, 1);
            for (void *block : scratch)
                cudaFree(block);
        }
        struct Net {
            void *first, *second;
            Net() {
                if (cudaMalloc(&first, 2)) // first
                    throw std::bad_alloc();
                if (cudaMalloc(&second, 3)) // second
                    throw std::bad_alloc();
            }
            ~Net() { cudaFree(first), cudaFree(second); }
        };
        int main() try {
            auto kept = std::make_unique<std::vector<void *>>();
            grow(*kept, 1000);
            step();
            Net net;
            for (void *block : *kept)
                cudaFree(block);
        } catch (const std::exception &) {
            return 1;
        }
    """
    result = each(cmt, build(cmt, source, [flags], name="program.cpp"))
    assert faults(result) == [("leak", "first", "second"), ("leak", "grow", "grow")]
    assert sorted(leak["bytes"] for leak in result.findings("leak")) == [1, 2]


@pytest.mark.parametrize(("name", "is_dropped"), [("libmine.so", False), ("libunwind-x.so", True)])
def test_what_the_unwinder_remembers_holds_no_block(cmt, name, is_dropped):
    library = cmt.compile("void *remembered;", "memo.c", flags=["-shared", "-fPIC"])
    library = library.rename(library.with_name(name))
    source = """
        #include <dlfcn.h>
        APART static int work(void **remembered) {
            void *first, *second;
            if (cudaMalloc(&first, 8)) // first
                return 1;
            *remembered = first;
            if (cudaMalloc(&second, 8)) // second
                return 1;
            return cudaFree(first) || cudaFree(second);
        }
        int main(int argc, char **argv) {
            return work(dlsym(dlopen(argv[1], RTLD_NOW), "remembered"));
        }
    """
    result = each(cmt, build(cmt, source, ["-ldl"]), library)
    assert faults(result) == [("leak", "first", "second")] * is_dropped


def test_the_first_and_the_last_allocation_of_a_loop_fail_too(cmt):
    source = """
        APART static void retry_smaller(int count) {
            void **previous = NULL, *blocks[8];
            for (int i = 0; i < count; previous = &blocks[i++])
                if (cudaMalloc(&blocks[i], 8)) { // retried
                    cudaFree(*previous); // none yet
                    exit(1);
                }
            for (int i = 0; i < count; i++)
                cudaFree(blocks[i]);
        }
        APART static int undo_one(int count) {
            void *blocks[8];
            for (int i = 0; i < count; i++)
                if (cudaMalloc(&blocks[i], 8)) // undone
                    return cudaFree(i ? blocks[i - 1] : NULL), -1;
            for (int i = 0; i < count; i++)
                cudaFree(blocks[i]);
            return 0;
        }
        int main(void) { return retry_smaller(5), undo_one(5) != 0; }
    """
    result = each(cmt, build(cmt, source))
    assert faults(result) == [("crash", "none yet", "retried"), ("leak", "undone", "undone")]
    assert result.finding("leak")["count"] == 3


def test_a_return_that_inlining_hides_is_told(cmt):
    source = """
        static inline __attribute__((always_inline)) int step(void) {
            void *a, *b;
            return cudaMalloc(&a, 1) || cudaMalloc(&b, 2) || cudaFree(a) || cudaFree(b);
        }
        int main(void) { CHECK(step()); }
    """
    assert "build with -fno-inline" in each(cmt, build(cmt, source)).stderr


RUST = """
    #[link(name = "cudart")]
    extern "C" {
        fn cudaMalloc(block: *mut usize, size: usize) -> i32;
        fn cudaFree(block: usize) -> i32;
    }
    fn take(size: usize) -> Result<usize, i32> {
        let mut block = 0;
        match unsafe { cudaMalloc(&mut block, size) } { 0 => Ok(block), error => Err(error) }
    }
    fn step() -> Result<(), i32> {
        let first = take(11)?;
        let second = take(12)?;
        unsafe { cudaFree(first); cudaFree(second); }
        Ok(())
    }
    #[inline(never)]
    fn fill(blocks: &mut Vec<usize>) -> Result<(), i32> {
        for _ in 0..3 { blocks.push(take(100)?); }
        Ok(())
    }
    fn main() -> Result<(), i32> {
        let mut blocks = vec![];
        fill(&mut blocks)?;
        step()?;
        for block in blocks { unsafe { cudaFree(block); } }
        Ok(())
    }
"""


def test_optimised_rust_drops_a_block_with_a_question_mark(cmt):
    (cmt.folder / "job.rs").write_text(RUST)
    link = [f"-Clink-arg={flag}" for flag in cuda_flags()[1]]
    build_with(cmt, "rustc", "-g", "-O", "job.rs", *link)
    result = each(cmt, cmt.folder / "job")
    assert [leak["bytes"] for leak in result.findings()] == [11]
