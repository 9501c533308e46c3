// Batched complex transforms of LENGTH points, one launch per pass. fft.h has the method and the
// other macros.
//
//   RADIX  this pass's radix
//   SPAN   the product of the radices before it

#include "fft.h"

#define COLUMNS (LENGTH / RADIX)
#define FIRST_PASS (SPAN == 1)
#define LAST_PASS (SPAN == COLUMNS)

// One pass over `count` transforms, which start `distance` points apart in `source`. The two
// `first` arguments count transforms. In the last pass a group writes only where it has read, so
// that one can run in place.
__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void fft_pass(__global float2 *target, const uint target_first,
              __global const float2 *source, const uint source_first, const uint distance,
              __global const float2 *restrict roots, const uint count, const int inverse) {
    __local float2 tile[TILE_SIZE(RADIX)];
    const uint left = (LAST_PASS ? group_from_the_end() : get_group_id(0)) * GROUP_COLUMNS(RADIX);
    const Seat from = take_seat(RADIX, COLUMNS == 1), to = take_seat(RADIX, FIRST_PASS);
    const uint read = left + from.column, written = left + to.column;
    float2 v[LOCAL_RADIX];

    // Items beyond the batch must still reach the barriers. They transform zeros.
#pragma unroll
    for (uint m = 0; m < ITEM_POINTS(RADIX); m++) v[m] = 0.0f;
    const bool whole_groups = COLUMNS >= GROUP_COLUMNS(RADIX);
    source += (size_t)(source_first + read / COLUMNS) * distance;
    if (whole_groups || read / COLUMNS < count)
        load_column(v, source + from.row * COLUMNS + read % COLUMNS, RADIX);

    // The inverse is the conjugate of the transform of the conjugate, over LENGTH.
    if (FIRST_PASS && inverse) {
#pragma unroll
        for (uint m = 0; m < ITEM_POINTS(RADIX); m++) v[m].y = -v[m].y;
    }
    if (!FIRST_PASS) twiddle_column(v, roots, read % COLUMNS, from, RADIX, SPAN);
    transform_columns(v, tile, roots, RADIX, from, to);
    if (LAST_PASS && inverse) {
#pragma unroll
        for (uint m = 0; m < ITEM_POINTS(RADIX); m++) v[m] *= (float2)(1.0f, -1.0f) / LENGTH;
    }

    target += (size_t)(target_first + written / COLUMNS) * LENGTH;
    if (whole_groups || written / COLUMNS < count)
        store_column(v, target, written % COLUMNS, to, RADIX, SPAN);
}
