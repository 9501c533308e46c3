// C = A B for square, row-major matrices whose size the tiles divide. gemm.cl is the same in OpenCL.
// A block computes ROWS x COLUMNS of C, and each thread TY x TX of those.

#define ROWS (block_size_y * TY)
#define COLUMNS (block_size_x * TX)
#define THREADS (block_size_x * block_size_y)

extern "C" __global__ void __launch_bounds__(THREADS)
gemm(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b, const int n) {
    __shared__ float left[ROWS * TK], right[TK * COLUMNS];
    const int x = threadIdx.x, y = threadIdx.y;
    a += blockIdx.y * ROWS * n;
    b += blockIdx.x * COLUMNS;
    c += blockIdx.y * ROWS * n + blockIdx.x * COLUMNS;

    float sums[TY][TX] = {{0}};
    for (int depth = 0; depth < n; depth += TK) {
        for (int at = y * block_size_x + x; at < ROWS * TK; at += THREADS) {
            const int row = at / TK, step = at % TK;
            left[TRANSPOSED ? step * ROWS + row : at] = a[row * n + depth + step];
        }
        for (int at = y * block_size_x + x; at < TK * COLUMNS; at += THREADS)
            right[at] = b[(depth + at / COLUMNS) * n + at % COLUMNS];
        __syncthreads();
#pragma unroll
        for (int step = 0; step < TK; step++) {
#pragma unroll
            for (int i = 0; i < TY; i++) {
                const int row = y * TY + i;
                const float factor = left[TRANSPOSED ? step * ROWS + row : row * TK + step];
#pragma unroll
                for (int j = 0; j < TX; j++)
                    sums[i][j] += factor * right[step * COLUMNS + j * block_size_x + x];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < TY; i++)
        for (int j = 0; j < TX; j++) c[(y * TY + i) * n + j * block_size_x + x] = sums[i][j];
}
