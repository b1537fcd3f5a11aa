"""Sources that the tests of blame build in different ways."""

LEAK = """\
#include <cuda_runtime.h>
namespace {
struct Net {
    float *out;
    void forward(int width)
    {
        cudaMalloc(&out, width * sizeof(float)); // leaks
        out = nullptr;
    }
};
}
int main(int argc, char **)
{
    Net net;
    net.forward(argc * 25); // calls
    return net.out != nullptr;
}
"""


def line_of(source, comment):
    """The number of the line that ends with this comment."""
    ends = [line.endswith(f"// {comment}") for line in source.splitlines()]
    return ends.index(True) + 1
