// The pieces of one pass of a Stockham FFT, for kernels to put between their own loads and stores.
//
// A pass of radix R sees a transform as a matrix of R rows. It twiddles and transforms each column,
// which merges R finished transforms of `span` points into one of span * R. A work-group takes
// some adjacent columns. Each work-item holds LOCAL_RADIX points of one column in registers, and
// the items of a column trade points through local memory between their butterflies.
//
//   LENGTH       points per transform, a power of two
//   LOCAL_RADIX  points per work-item: 2, 4, 8, 16 or 32
//   WG           work-items per group, a power of two; WG * LOCAL_RADIX must reach every radix
//   PAD          unused elements after each row in local memory, against bank conflicts
//   TWIDDLES     `table` or `computed`
//
// Every `radix` and `span` below must be a compile-time constant at the call. The loops then
// unroll and the arrays stay in registers.

#define table 1
#define computed 2

#define INLINE static inline __attribute__((always_inline))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

#define ITEM_POINTS(radix) LESSER(LOCAL_RADIX, radix)
#define COLUMN_ITEMS(radix) ((radix) / ITEM_POINTS(radix))
#define GROUP_COLUMNS(radix) (WG / COLUMN_ITEMS(radix))
#define TILE_PITCH(radix) (GROUP_COLUMNS(radix) + PAD)
#define TILE_SIZE(radix) ((radix) * TILE_PITCH(radix))

// A work-item's place in its group: it holds the rows `row + m * COLUMN_ITEMS` of `column`.
typedef struct {
    uint column, row;
} Seat;

// Neighbouring items should touch neighbouring addresses, and those lie either along a row or,
// with `down_columns`, along a column.
INLINE Seat take_seat(const uint radix, const bool down_columns) {
    const uint item = get_local_id(0);
    Seat seat;
    seat.column = down_columns ? item / COLUMN_ITEMS(radix) : item % GROUP_COLUMNS(radix);
    seat.row = down_columns ? item % COLUMN_ITEMS(radix) : item / GROUP_COLUMNS(radix);
    return seat;
}

// Groups tend to start in order, so a last pass that counts them backwards begins with what the
// pass before it wrote last, and finds that in the cache.
INLINE uint group_from_the_end(void) {
    return get_num_groups(0) - 1 - get_group_id(0);
}

INLINE float2 times(const float2 a, const float2 b) {
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// exp(-2 pi i * phase / 2^32). The quadrant comes off exactly in integers, and a short series
// does the rest to single precision. The accuracy of native_sin would be up to the vendor.
INLINE float2 phasor(const uint phase) {
    const uint quadrant = (phase + (1u << 29)) >> 30;
    const float x = as_int(phase - (quadrant << 30)) * (M_PI_F * 0x1p-31f), xx = x * x;
    const float c =
        1.0f + xx * (-1.0f / 2 + xx * (1.0f / 24 + xx * (-1.0f / 720 + xx * (1.0f / 40320))));
    const float s = x + x * xx *
        (-1.0f / 6 + xx * (1.0f / 120 + xx * (-1.0f / 5040 + xx * (1.0f / 362880))));
    const float2 turned = quadrant & 1 ? (float2)(-s, -c) : (float2)(c, -s);
    return quadrant & 2 ? -turned : turned;
}

// exp(-2 pi i * k / n) for k < n. Only a table needs `roots`, the LENGTH roots of unity.
INLINE float2 root(__global const float2 *restrict roots, const uint k, const uint n) {
#if TWIDDLES == table
    return roots[k * (LENGTH / n)];
#elif TWIDDLES == computed
    return phasor(k * (0x80000000u / n * 2));
#else
#error TWIDDLES must be table or computed
#endif
}

// cos(2 pi k / 32) for the first quadrant, as a chain that the compiler folds away.
INLINE float cosine32(const uint k) {
    return k == 1 ? 0.98078528040f : k == 2 ? 0.92387953251f : k == 3 ? 0.83146961230f
         : k == 4 ? 0.70710678119f : k == 5 ? 0.55557023302f : k == 6 ? 0.38268343237f
         : 0.19509032202f;
}

// v * exp(-2 pi i * k / 32) for k < 16. A compiler may not drop a product with 0 by itself.
INLINE float2 rotate32(const float2 v, const uint k) {
    const float2 turned = k < 8 ? v : (float2)(v.y, -v.x);
    return k % 8 == 0 ? turned : times(turned, (float2)(cosine32(k % 8), -cosine32(8 - k % 8)));
}

// Transforms of `size` points in registers, as many as are interleaved in v[0 .. points).
INLINE void butterflies(float2 *v, const uint points, const uint size) {
#pragma unroll
    for (uint step = 0; step < 5; step++) {
        const uint span = 1 << step, stride = points / size;
        if (span < size) {
            float2 merged[LOCAL_RADIX];
#pragma unroll
            for (uint e = 0; e < points / 2; e++) {
                const uint k = e / stride % span, to = 2 * e - e % (span * stride);
                const float2 odd = rotate32(v[e + points / 2], k * 16 / span);
                merged[to] = v[e] + odd;
                merged[to + span * stride] = v[e] - odd;
            }
#pragma unroll
            for (uint m = 0; m < points; m++) v[m] = merged[m];
        }
    }
}

// `first` is the item's first point.
INLINE void load_column(float2 *v, __global const float2 *first, const uint radix) {
#pragma unroll
    for (uint m = 0; m < ITEM_POINTS(radix); m++) v[m] = first[m * (LENGTH / ITEM_POINTS(radix))];
}

// `column` counts within the transform that starts at `start`.
INLINE void store_column(const float2 *v, __global float2 *start, const uint column,
                         const Seat seat, const uint radix, const uint span) {
    __global float2 *first = start + (column / span * radix + seat.row) * span + column % span;
#pragma unroll
    for (uint m = 0; m < ITEM_POINTS(radix); m++) first[m * COLUMN_ITEMS(radix) * span] = v[m];
}

// The twiddles between passes. An item's rows are evenly spaced, so two roots give them all.
INLINE void twiddle_column(float2 *v, __global const float2 *restrict roots, const uint column,
                           const Seat seat, const uint radix, const uint span) {
    const float2 ratio = root(roots, column % span * COLUMN_ITEMS(radix), span * radix);
    float2 factor = root(roots, column % span * seat.row, span * radix);
#pragma unroll
    for (uint m = 0; m < ITEM_POINTS(radix); m++) {
        v[m] = times(v[m], factor);
        factor = times(factor, ratio);
    }
}

// Transforms the group's columns: the same algorithm again, with local memory for global. An item
// enters in the seat `from` and leaves in `to`, so a transposition costs nothing.
INLINE void transform_columns(float2 *v, __local float2 *tile,
                              __global const float2 *restrict roots, const uint radix,
                              const Seat from, const Seat to) {
    const uint points = ITEM_POINTS(radix), items = COLUMN_ITEMS(radix), pitch = TILE_PITCH(radix);
    butterflies(v, points, points);
#pragma unroll
    for (uint span = points; span < radix; span *= points) {
        const Seat seat = span == points ? from : to;
        const uint before = span / points;
        const uint row = seat.row / before * span + seat.row % before;
        if (span > points) barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint m = 0; m < points; m++) tile[(row + m * before) * pitch + seat.column] = v[m];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint m = 0; m < points; m++) v[m] = tile[(to.row + m * items) * pitch + to.column];

        // The last stage may be of a smaller radix; then an item does several butterflies.
        const uint size = LESSER(points, radix / span), stride = points / size;
#pragma unroll
        for (uint b = 0; b < stride; b++) {
            const float2 ratio = root(roots, (to.row + b * items) % span, span * size);
            float2 factor = ratio;
#pragma unroll
            for (uint i = 1; i < size; i++) {
                v[b + i * stride] = times(v[b + i * stride], factor);
                factor = times(factor, ratio);
            }
        }
        butterflies(v, points, size);
    }
}
