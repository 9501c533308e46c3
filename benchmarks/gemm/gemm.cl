// C = A B for square, row-major matrices whose size the tiles divide. gemm.cu is the same in CUDA.
// A work-group computes ROWS x COLUMNS of C, and each work-item TY x TX of those.

#define ROWS (block_size_y * TY)
#define COLUMNS (block_size_x * TX)
#define ITEMS (block_size_x * block_size_y)

__kernel __attribute__((reqd_work_group_size(block_size_x, block_size_y, 1)))
void gemm(__global float *restrict c, __global const float *restrict a,
          __global const float *restrict b, const int n) {
    __local float left[ROWS * TK], right[TK * COLUMNS];
    const int x = get_local_id(0), y = get_local_id(1);
    a += get_group_id(1) * ROWS * n;
    b += get_group_id(0) * COLUMNS;
    c += get_group_id(1) * ROWS * n + get_group_id(0) * COLUMNS;

    float sums[TY][TX] = {{0}};
    for (int depth = 0; depth < n; depth += TK) {
        for (int at = y * block_size_x + x; at < ROWS * TK; at += ITEMS) {
            const int row = at / TK, step = at % TK;
            left[TRANSPOSED ? step * ROWS + row : at] = a[row * n + depth + step];
        }
        for (int at = y * block_size_x + x; at < TK * COLUMNS; at += ITEMS)
            right[at] = b[(depth + at / COLUMNS) * n + at % COLUMNS];
        barrier(CLK_LOCAL_MEM_FENCE);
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
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < TY; i++)
        for (int j = 0; j < TX; j++) c[(y * TY + i) * n + j * block_size_x + x] = sums[i][j];
}
