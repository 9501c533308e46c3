// C = A B in single precision, for row-major matrices of any size: A is M x K and B is K x N.
//
//   TILE_M, TILE_N  the block of C that a work-group computes
//   TILE_K          the depth of the slabs of A and B that it holds in local memory
//   ITEM_M, ITEM_N  the block of C that a work-item holds in registers
//   VECTOR          floats per load and store: 2, 4 or 8; it divides TILE_K, ITEM_M and ITEM_N
//   LANES_N         consecutive work-items that lie side by side in C; it divides ITEMS_N
//   PAD             unused vectors after each row of A's slab, against bank conflicts
//   SLABS           2 to fill one pair of slabs while the other is multiplied, else 1

#define ITEMS_M (TILE_M / ITEM_M)
#define ITEMS_N (TILE_N / ITEM_N)
#define ITEMS (ITEMS_M * ITEMS_N)

// Vectors in a slab, and each work-item's share of them.
#define A_VECTORS (TILE_M * TILE_K / VECTOR)
#define B_VECTORS (TILE_K * TILE_N / VECTOR)
#define A_SHARE ((A_VECTORS + ITEMS - 1) / ITEMS)
#define B_SHARE ((B_VECTORS + ITEMS - 1) / ITEMS)
#define A_PITCH (TILE_M / VECTOR + PAD)
#define B_PITCH (TILE_N / VECTOR)

#define PASTE(a, b) a##b
#define WITH_WIDTH(name, width) PASTE(name, width)
#define floatv WITH_WIDTH(float, VECTOR)
#define vloadv WITH_WIDTH(vload, VECTOR)
#define vstorev WITH_WIDTH(vstore, VECTOR)
#define INLINE static inline __attribute__((always_inline))

// Where the tiles divide the matrices, no access needs a bounds check and every one is aligned.
#define WHOLE_TILES (M % TILE_M == 0 && N % TILE_N == 0 && K % TILE_K == 0)

// Beyond its edges a matrix reads as zero.
INLINE floatv read_vector(__global const float *restrict matrix, const uint rows,
                          const uint columns, const uint row, const uint column) {
    __global const float *first = matrix + (size_t)row * columns + column;
    if (WHOLE_TILES) return *(__global const floatv *)first;
    if (row < rows && column + VECTOR <= columns) return vloadv(0, first);
    float lanes[VECTOR];
    for (uint i = 0; i < VECTOR; i++) lanes[i] = row < rows && column + i < columns ? first[i] : 0;
    return vloadv(0, lanes);
}

INLINE void write_vector(__global float *restrict c, const uint row, const uint column,
                         const floatv value) {
    __global float *first = c + (size_t)row * N + column;
    if (WHOLE_TILES) {
        *(__global floatv *)first = value;
    } else if (row < M) {
        float lanes[VECTOR];
        vstorev(value, 0, lanes);
        for (uint i = 0; i < VECTOR && column + i < N; i++) first[i] = lanes[i];
    }
}

// Reads this item's share of the slabs that start at `depth` into registers.
INLINE void fetch_slabs(floatv *a_share, floatv *b_share, __global const float *restrict a,
                        __global const float *restrict b, const uint depth) {
    const uint top = get_group_id(1) * TILE_M, left = get_group_id(0) * TILE_N;
#pragma unroll
    for (uint s = 0; s < A_SHARE; s++) {
        const uint v = ((uint)get_local_id(0) % ITEMS + s * ITEMS) % A_VECTORS;
        a_share[s] = read_vector(a, M, K, top + v * VECTOR / TILE_K, depth + v * VECTOR % TILE_K);
    }
#pragma unroll
    for (uint s = 0; s < B_SHARE; s++) {
        const uint v = ((uint)get_local_id(0) % ITEMS + s * ITEMS) % B_VECTORS;
        b_share[s] = read_vector(b, K, N, depth + v / B_PITCH, left + v % B_PITCH * VECTOR);
    }
}

// A's slab is stored transposed, so that both factors are read as vectors.
INLINE void store_slabs(__local floatv *a_slab, __local floatv *b_slab, const floatv *a_share,
                        const floatv *b_share) {
#pragma unroll
    for (uint s = 0; s < A_SHARE; s++) {
        const uint v = (uint)get_local_id(0) % ITEMS + s * ITEMS;
        if (v < A_VECTORS) {
            __local float *first = (__local float *)(a_slab + v * VECTOR % TILE_K * A_PITCH);
            float lanes[VECTOR];
            vstorev(a_share[s], 0, lanes);
#pragma unroll
            for (uint i = 0; i < VECTOR; i++)
                first[i * A_PITCH * VECTOR + v * VECTOR / TILE_K] = lanes[i];
        }
    }
#pragma unroll
    for (uint s = 0; s < B_SHARE; s++) {
        const uint v = (uint)get_local_id(0) % ITEMS + s * ITEMS;
        if (v < B_VECTORS) b_slab[v] = b_share[s];
    }
}

// Reads the item's part of one column of A and one row of B. Its vectors are spread over the tile,
// so that neighbouring items read neighbouring vectors.
INLINE void read_factors(float *column, floatv *row, __local const floatv *a_first,
                         __local const floatv *b_first) {
#pragma unroll
    for (uint i = 0; i < ITEM_M / VECTOR; i++) vstorev(a_first[i * ITEMS_M], i, column);
#pragma unroll
    for (uint j = 0; j < ITEM_N / VECTOR; j++) row[j] = b_first[j * ITEMS_N];
}

INLINE void add_product(floatv sums[ITEM_M][ITEM_N / VECTOR], const float *column,
                        const floatv *row) {
#pragma unroll
    for (uint i = 0; i < ITEM_M; i++) {
#pragma unroll
        for (uint j = 0; j < ITEM_N / VECTOR; j++) sums[i][j] += column[i] * row[j];
    }
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void gemm(__global float *restrict c, __global const float *restrict a,
          __global const float *restrict b) {
    __local floatv a_slabs[SLABS][TILE_K * A_PITCH], b_slabs[SLABS][TILE_K * B_PITCH];
    const uint item = get_local_id(0);
    const uint y = item / LANES_N % ITEMS_M;
    const uint x = item / (LANES_N * ITEMS_M) * LANES_N + item % LANES_N;

    floatv sums[ITEM_M][ITEM_N / VECTOR];
#pragma unroll
    for (uint i = 0; i < ITEM_M; i++) {
#pragma unroll
        for (uint j = 0; j < ITEM_N / VECTOR; j++) sums[i][j] = 0.0f;
    }

    floatv a_share[A_SHARE], b_share[B_SHARE], row[2][ITEM_N / VECTOR];
    float column[2][ITEM_M];
    fetch_slabs(a_share, b_share, a, b, 0);
    store_slabs(a_slabs[0], b_slabs[0], a_share, b_share);
    barrier(CLK_LOCAL_MEM_FENCE);
    read_factors(column[0], row[0], a_slabs[0] + y, b_slabs[0] + x);

    // Every read is issued a step before its use: the next slabs while these are multiplied, and
    // the next factors while these are. The last round fetches its own slabs again, unused.
    uint slab = 0;
    for (uint depth = 0; depth < K; depth += TILE_K) {
        fetch_slabs(a_share, b_share, a, b, depth + TILE_K < K ? depth + TILE_K : depth);
#pragma unroll
        for (uint k = 1; k < TILE_K; k++) {
            read_factors(column[k % 2], row[k % 2], a_slabs[slab] + k * A_PITCH + y,
                         b_slabs[slab] + k * B_PITCH + x);
            add_product(sums, column[(k - 1) % 2], row[(k - 1) % 2]);
        }
        if (SLABS == 1) barrier(CLK_LOCAL_MEM_FENCE);
        slab = (slab + 1) % SLABS;
        store_slabs(a_slabs[slab], b_slabs[slab], a_share, b_share);
        barrier(CLK_LOCAL_MEM_FENCE);
        read_factors(column[0], row[0], a_slabs[slab] + y, b_slabs[slab] + x);
        add_product(sums, column[1], row[1]);
    }

    const uint top = get_group_id(1) * TILE_M, left = get_group_id(0) * TILE_N;
#pragma unroll
    for (uint i = 0; i < ITEM_M; i++) {
        const uint c_row = top + (i / VECTOR * ITEMS_M + y) * VECTOR + i % VECTOR;
#pragma unroll
        for (uint j = 0; j < ITEM_N / VECTOR; j++)
            write_vector(c, c_row, left + (j * ITEMS_N + x) * VECTOR, sums[i][j]);
    }
}
