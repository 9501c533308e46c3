// The search for repetitive pulses: binned power is folded at trial periods, which are counted in
// 64ths of a bin. Block sizes and group shapes are all arguments, so this is built only once.

#include "pulses.h"

// Folds `periods` trial periods into profiles[dispersion][first_slot ...][phase], which has room
// for `slots` of them. The grid is phase by period by quartet of dispersions: the four share their
// addresses, so one load serves them all. Lanes beyond the last dispersion are never written out.
__kernel void fetch_folds(__global float *restrict profiles, __global const float4 *restrict series,
                          const uint dispersions, const uint bins, const uint phases,
                          const uint turns, const uint slots, const uint first_slot,
                          const uint first_period, const uint periods) {
    const uint phase = get_global_id(0), trial = get_global_id(1), quartet = get_global_id(2);
    if (phase >= phases || trial >= periods) return;

    __global const float4 *first = series + (size_t)quartet * bins + phase;
    const uint period = first_period + trial;
    float4 sum = 0.0f;
#pragma unroll 8
    for (uint turn = 0; turn < turns; turn++) sum += first[turn * period / 64];

    const float lanes[4] = {sum.x, sum.y, sum.z, sum.w};
#pragma unroll
    for (uint lane = 0; lane < 4; lane++) {
        const size_t dispersion = 4 * quartet + lane;
        if (dispersion < dispersions)
            profiles[(dispersion * slots + first_slot + trial) * phases + phase] = lanes[lane];
    }
}

// Holds the first `periods` profiles of each dispersion to the thresholds for 1, 2 and 4 bins.
// A work-item takes four phases; `phases` is a multiple of four.
__kernel void compare_folds(__global const float4 *restrict profiles, const uint phases,
                            const uint slots, const uint first_period, const uint periods,
                            __global const float *restrict thresholds, __global uint *count,
                            __global uint4 *places, __global float *powers, const uint capacity) {
    const Pulses pulses = {count, places, powers, capacity};
    const uint item = get_global_id(0), dispersion = get_global_id(1), quads = phases / 4;
    if (item >= periods * quads) return;

    const float4 ones = profiles[(size_t)dispersion * slots * quads + item];
    const float2 twos = ones.even + ones.odd;
    const float four = twos.x + twos.y;
    if (!(any(ones > thresholds[0]) || any(twos > thresholds[1]) || four > thresholds[2])) return;

    const float sums[7] = {ones.x, ones.y, ones.z, ones.w, twos.x, twos.y, four};
    const uint period = first_period + item / quads;
    for (uint level = 0, i = 0; level < 3; level++) {
        const uint width = 1 << level;
        for (uint offset = 0; offset < 4; offset += width, i++) {
            const uint phase = item % quads * 4 + offset;
            const uint4 place = (uint4)(dispersion, period, phase, width);
            if (phase + width <= period / 64)
                report_if_crossing(pulses, place, sums[i], thresholds[level]);
        }
    }
}
