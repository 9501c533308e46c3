// Correlates an image with a square filter of SIZE x SIZE weights. Pixels outside the image are 0.

__constant__ float weights[SIZE * SIZE];

// A block copies its part of the image, with a border, to shared memory. Each thread then computes
// ROWS pixels below each other, so that one value from shared memory serves several of them.
template <int ROWS, int COLUMNS>
__global__ void __launch_bounds__(BLOCK_X * BLOCK_Y)
convolve(float *__restrict__ filtered, const float *__restrict__ image, int width, int height) {
    constexpr int tile_width = BLOCK_X * COLUMNS + SIZE - 1, tile_height = BLOCK_Y * ROWS + SIZE - 1;
    extern __shared__ float tile[];
    const int left = blockIdx.x * BLOCK_X * COLUMNS, top = blockIdx.y * BLOCK_Y * ROWS;

    for (int row = threadIdx.y; row < tile_height; row += BLOCK_Y)
        for (int column = threadIdx.x; column < tile_width; column += BLOCK_X) {
            const int x = left + column - SIZE / 2, y = top + row - SIZE / 2;
            const bool is_inside = x >= 0 && x < width && y >= 0 && y < height;
            tile[row * tile_width + column] = is_inside ? image[y * width + x] : 0;
        }
    __syncthreads();

    float sums[ROWS][COLUMNS] = {};
    const float *own = tile + threadIdx.y * ROWS * tile_width + threadIdx.x;
    for (int dx = 0; dx < SIZE; dx++) {
#pragma unroll
        for (int dy = 0; dy < SIZE; dy++)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] +=
                        weights[dy * SIZE + dx] * own[(i + dy) * tile_width + j * BLOCK_X + dx];
    }

#pragma unroll
    for (int i = 0; i < ROWS; i++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j++) {
            const int x = left + j * BLOCK_X + threadIdx.x, y = top + threadIdx.y * ROWS + i;
            if (x < width && y < height) filtered[y * width + x] = sums[i][j];
        }
}
