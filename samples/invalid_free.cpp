// The pointer that walked through the rows is freed, not the one that cudaMalloc returned.
// The fix: free `matrix`.
#include <cuda_runtime.h>

int main()
{
    const int rows = 16, columns = 256;
    float *matrix;
    cudaMalloc(&matrix, rows * columns * sizeof(float));
    float *row = matrix;
    for (int i = 1; i < rows; i++) {
        row += columns;
        cudaMemset(row, 0, columns * sizeof(float));
    }
    cudaFree(row);
}
