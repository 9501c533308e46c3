// The first pass of the pulse search's inverse FFTs, with the chirp multiplied in on the way.
//
//   RADIX  the pass's radix; fft.h has the other macros. WG * LOCAL_RADIX is at most LENGTH.
//
// Only power is wanted of the result, so the forward transform of the conjugate serves as the
// inverse, and the later passes are the forward ones.

#include "fft.h"

// Writes one transform for each chunk from `first_chunk` on and each trial dispersion d. The chirp
// at frequency k is exp(2 pi i * d * rate_step * k^2 / 2^32), and integers wrap just as it does.
__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void dedisperse(__global float2 *restrict target, __global const float2 *restrict spectra,
                const uint first_chunk, const uint dispersions, const uint rate_step) {
    __local float2 tile[TILE_SIZE(RADIX)];
    const uint columns = LENGTH / RADIX, groups = columns / GROUP_COLUMNS(RADIX);
    const uint group = get_group_id(0), transform = group / groups;
    const uint left = group % groups * GROUP_COLUMNS(RADIX);
    const Seat from = take_seat(RADIX, false), to = take_seat(RADIX, true);

    const uint k = from.row * columns + left + from.column, gap = LENGTH / ITEM_POINTS(RADIX);
    float2 v[LOCAL_RADIX];
    load_column(v, spectra + (size_t)(first_chunk + transform / dispersions) * LENGTH + k, RADIX);

    // A quadratic phase has a constant second difference: two products replace a sine and cosine.
    const uint rate = transform % dispersions * rate_step;
    const float2 bend = phasor(rate * 2 * gap * gap);
    float2 slope = phasor(rate * gap * (2 * k + gap)), chirp = phasor(rate * k * k) / LENGTH;
#pragma unroll
    for (uint m = 0; m < ITEM_POINTS(RADIX); m++) {
        v[m] = times((float2)(v[m].x, -v[m].y), chirp);
        chirp = times(chirp, slope);
        slope = times(slope, bend);
    }

    transform_columns(v, tile, 0, RADIX, from, to);
    store_column(v, target + (size_t)transform * LENGTH, left + to.column, to, RADIX, 1);
}
