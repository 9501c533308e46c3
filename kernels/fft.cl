// Batched complex transforms of LENGTH points, one launch per pass. fft.h has the method and the
// other macros.
//
//   RADIX    this pass's radix
//   SPAN     the product of the radices before it
//   OVERLAP  1 for the kernel that does both passes of a two-pass plan; RADIX is then the first

#include "fft.h"

// The share of work-group `group` in one pass over `count` transforms, which start `distance`
// apart in `source`. The last pass writes only what it has read, so it can run in place.
INLINE void run_pass(__global float2 *target, __global const float2 *source,
                     __global const float2 *restrict roots, __local float2 *tile,
                     const uint group, const uint count, const uint distance, const int inverse,
                     const uint radix, const uint span) {
    const uint columns = LENGTH / radix;
    const Seat from = take_seat(radix, columns == 1), to = take_seat(radix, span == 1);
    const uint read = group * GROUP_COLUMNS(radix) + from.column;
    const uint written = group * GROUP_COLUMNS(radix) + to.column;
    float2 v[LOCAL_RADIX];

    // Items beyond the batch must still reach the barriers, so they repeat its last transform.
    source += (size_t)min(read / columns, count - 1) * distance;
    load_column(v, source + from.row * columns + read % columns, radix);

    // The inverse is the conjugate of the transform of the conjugate, over LENGTH.
    if (span == 1 && inverse) {
#pragma unroll
        for (uint m = 0; m < ITEM_POINTS(radix); m++) v[m].y = -v[m].y;
    }
    if (span > 1) twiddle_column(v, roots, read % columns, from, radix, span);
    transform_columns(v, tile, roots, radix, from, to);
    if (span == columns && inverse) {
#pragma unroll
        for (uint m = 0; m < ITEM_POINTS(radix); m++) v[m] *= (float2)(1.0f, -1.0f) / LENGTH;
    }

    target += (size_t)(written / columns) * LENGTH;
    if (written / columns < count) store_column(v, target, written % columns, to, radix, span);
}

#if !OVERLAP

// The two `first` arguments count transforms.
__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void fft_pass(__global float2 *target, const uint target_first,
              __global const float2 *source, const uint source_first, const uint distance,
              __global const float2 *restrict roots, const uint count, const int inverse) {
    __local float2 tile[TILE_SIZE(RADIX)];
    const uint group = SPAN * RADIX == LENGTH ? group_from_the_end() : get_group_id(0);
    run_pass(target + (size_t)target_first * LENGTH, source + (size_t)source_first * distance,
             roots, tile, group, count, distance, inverse, RADIX, SPAN);
}

#else

// Finishes the `ending` transforms before `first`, which the last launch left in the cache, and
// begins the next `beginning`. That halves the launches, and keeps device memory busy throughout.
__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void fft_both_passes(__global float2 *target, __global const float2 *source,
                     __global const float2 *restrict roots, const uint first, const uint ending,
                     const uint beginning, const int inverse) {
    __local float2 tile[TILE_SIZE(RADIX)];
    const uint group = get_group_id(0), width = GROUP_COLUMNS(LENGTH / RADIX);
    const uint ending_groups = (ending * RADIX + width - 1) / width;
    if (group < ending_groups) {
        __global float2 *begun = target + (size_t)(first - ending) * LENGTH;
        run_pass(begun, begun, roots, tile, ending_groups - 1 - group, ending, LENGTH, inverse,
                 LENGTH / RADIX, RADIX);
    } else {
        run_pass(target + (size_t)first * LENGTH, source + (size_t)first * LENGTH, roots, tile,
                 group - ending_groups, beginning, LENGTH, inverse, RADIX, 1);
    }
}

#endif
