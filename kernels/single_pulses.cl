// The last pass of the pulse search's inverse FFTs, and the search for single pulses: power is
// summed in pairs over ten widths, from 1 to BIN samples, and held to a threshold for each width.
//
//   RADIX  the pass's radix, 8 or more; fft.h has the other macros
//   RUN    adjacent samples that one work-item searches before the transform ever leaves its
//          group: a power of two, at most ITEM_POINTS and GROUP_COLUMNS

#include "fft.h"
#include "pulses.h"

#define BIN 512
#define COLUMNS (LENGTH / RADIX)
#define ROW_RUNS (COLUMNS / RUN)
#define KEPT (LENGTH / 8 * 7)  // the rest of a chunk wraps around, and the next chunk covers it
#define MOST_SUMS (RUN > BIN / RUN ? RUN : BIN / RUN)
#define LOG2(n) (31 - clz((uint)(n)))

// Searches `count` adjacent sums of `width` samples, and their sums in pairs, up to but without
// their total, which it returns. They form a binary tree whose node n has children 2n and 2n + 1.
INLINE float search_pairs(const float *leaves, const uint count, const uint width,
                          __global const float *restrict thresholds, const Pulses pulses,
                          const uint dispersion, const uint start) {
    float tree[2 * MOST_SUMS];
    bool crossed = false;
#pragma unroll
    for (uint i = 0; i < count; i++) tree[count + i] = leaves[i];
#pragma unroll
    for (uint n = count - 1; n > 0; n--) {
        tree[n] = tree[2 * n] + tree[2 * n + 1];
        const float threshold = thresholds[LOG2(count * width) - LOG2(2 * n)];
        crossed |= max(tree[2 * n], tree[2 * n + 1]) > threshold;
    }

    // Crossings are rare, so finding out where is a second look, with a slow copy and little code.
    if (crossed) {
        float again[2 * MOST_SUMS];
#pragma unroll
        for (uint i = 0; i < count; i++) again[count + i] = leaves[i];
#pragma unroll 1
        for (uint n = 2 * count - 1; n > 1; n--) {
            if (n < count) again[n] = again[2 * n] + again[2 * n + 1];
            const uint wide = count * width >> LOG2(n);
            const uint4 place = (uint4)(dispersion, 0, start + n * wide - count * width, wide);
            report_if_crossing(pulses, place, again[n], thresholds[LOG2(wide)]);
        }
    }
    return tree[1];
}

// Ends the transforms that `dedisperse` began, and searches the widths below RUN. Only each run's
// sum is written, to run_sums[chunk][dispersion][run within its row][row].
__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void find_narrow_pulses(__global float *restrict run_sums, __global const float2 *restrict source,
                        const uint first_chunk, const uint dispersions,
                        __global const float *restrict thresholds, __global uint *count,
                        __global uint4 *places, __global float *powers, const uint capacity) {
    __local float2 tile[TILE_SIZE(RADIX)];
    const Pulses pulses = {count, places, powers, capacity};
    const uint groups = COLUMNS / GROUP_COLUMNS(RADIX);
    const uint group = group_from_the_end(), transform = group / groups;
    const uint left = group % groups * GROUP_COLUMNS(RADIX);
    const Seat seat = take_seat(RADIX, false);

    float2 v[LOCAL_RADIX];
    load_column(v, source + (size_t)transform * LENGTH + seat.row * COLUMNS + left + seat.column,
                RADIX);
    twiddle_column(v, 0, left + seat.column, seat, RADIX, COLUMNS);
    transform_columns(v, tile, 0, RADIX, seat, seat);

    // Time runs along the rows, and an item holds part of a column, so the powers change hands.
    __local float *power = (__local float *)tile;
    const uint pitch = GROUP_COLUMNS(RADIX) + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint m = 0; m < ITEM_POINTS(RADIX); m++) {
        const uint row = seat.row + m * COLUMN_ITEMS(RADIX);
        power[row * pitch + seat.column] = v[m].x * v[m].x + v[m].y * v[m].y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint chunk = first_chunk + transform / dispersions, dispersion = transform % dispersions;
    run_sums += ((size_t)first_chunk * dispersions + transform) * (LENGTH / RUN);
    for (uint turn = 0; turn < ITEM_POINTS(RADIX) / RUN; turn++) {
        const uint run = turn * WG + get_local_id(0), row = run % RADIX, column = run / RADIX * RUN;
        const uint time = row * COLUMNS + left + column;
        if (time < KEPT) {
            float samples[RUN];
#pragma unroll
            for (uint i = 0; i < RUN; i++) samples[i] = power[row * pitch + column + i];
            run_sums[(left + column) / RUN * RADIX + row] =
                search_pairs(samples, RUN, 1, thresholds, pulses, dispersion, chunk * KEPT + time);
        }
    }
}

// Searches the widths from RUN to BIN, a bin per work-item, and leaves the bins to be folded in
// series[dispersion / 4][bin][dispersion % 4].
__kernel void find_wide_pulses(__global float *restrict series,
                               __global const float *restrict run_sums, const uint bins,
                               const uint dispersions, __global const float *restrict thresholds,
                               __global uint *count, __global uint4 *places, __global float *powers,
                               const uint capacity) {
    const Pulses pulses = {count, places, powers, capacity};
    const uint bin = get_global_id(0), dispersion = get_global_id(1);
    if (bin >= bins) return;

    run_sums += ((size_t)(bin / (KEPT / BIN)) * dispersions + dispersion) * (LENGTH / RUN);
    float sums[BIN / RUN];
#pragma unroll
    for (uint i = 0; i < BIN / RUN; i++) {
        const uint run = bin % (KEPT / BIN) * (BIN / RUN) + i;
        sums[i] = run_sums[run % ROW_RUNS * RADIX + run / ROW_RUNS];
    }
    const float total =
        search_pairs(sums, BIN / RUN, RUN, thresholds, pulses, dispersion, bin * BIN);
    const uint4 place = (uint4)(dispersion, 0, bin * BIN, BIN);
    report_if_crossing(pulses, place, total, thresholds[LOG2(BIN)]);
    series[((size_t)(dispersion / 4) * bins + bin) * 4 + dispersion % 4] = total;
}
