// The sum of n floats in two stages: every work-group adds up its share, then one group adds
// up the groups.
//
//   WG       work-items per group, a multiple of 32
//   GROUPS   groups in the first stage
//   VECTOR   floats per load: 1, 2, 4, 8 or 16
//   UNROLL   independent loads in flight per work-item
//   PATTERN  which loads a work-item gets; see below

#define strided 1  // the whole grid sweeps the array together
#define blocked 2  // each group sweeps a block of its own
#define serial 3   // each work-item reads one run from start to end, which suits a CPU

#define PASTE(a, b) a##b
#define VECTOR_OF(width) PASTE(float, width)
#if VECTOR == 1
#define floatv float
#else
#define floatv VECTOR_OF(VECTOR)
#endif

float sum_of_lanes(const floatv v) {
#if VECTOR == 1
    return v;
#elif VECTOR == 2
    return v.x + v.y;
#elif VECTOR == 4
    return (v.x + v.y) + (v.z + v.w);
#elif VECTOR == 8
    return dot(v.lo + v.hi, (float4)(1.0f));
#else
    return dot((v.lo.lo + v.lo.hi) + (v.hi.lo + v.hi.hi), (float4)(1.0f));
#endif
}

// Returns the sum of the group's values to its first work-item. Two short serial steps need two
// barriers, where a binary tree needs up to ten.
float sum_over_group(__local float *values, float sum) {
    const uint item = get_local_id(0);
    values[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < 32) {
        for (uint i = 32; i < WG; i += 32) sum += values[item + i];
        values[item] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0)
        for (uint i = 1; i < 32; i++) sum += values[i];
    return sum;
}

__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void sum_groups(__global float *restrict partial, __global const float *restrict x, const uint n) {
    __local float values[WG];
    __global const floatv *vectors = (__global const floatv *)x;
    const uint count = n / VECTOR;
    const uint item = get_global_id(0);

#if PATTERN == strided
    const uint first = item, step = GROUPS * WG, end = count;
#elif PATTERN == blocked
    const uint share = (count + GROUPS * WG - 1) / (GROUPS * WG) * WG;
    const uint start = get_group_id(0) * share;
    const uint first = start + get_local_id(0), step = WG, end = min(start + share, count);
#elif PATTERN == serial
    const uint share = (count + GROUPS * WG - 1) / (GROUPS * WG);
    const uint first = item * share, step = 1, end = min(first + share, count);
#else
#error PATTERN must be strided, blocked or serial
#endif

    floatv sums[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) sums[u] = 0.0f;

    uint i = first;
    for (; i + (UNROLL - 1) * step < end; i += UNROLL * step) {
#pragma unroll
        for (int u = 0; u < UNROLL; u++) sums[u] += vectors[i + u * step];
    }
    for (; i < end; i += step) sums[0] += vectors[i];
#pragma unroll
    for (int u = 1; u < UNROLL; u++) sums[0] += sums[u];

    float sum = sum_of_lanes(sums[0]);
    for (uint rest = count * VECTOR + item; rest < n; rest += GROUPS * WG) sum += x[rest];

    sum = sum_over_group(values, sum);
    if (get_local_id(0) == 0) partial[get_group_id(0)] = sum;
}

__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void sum_partials(__global float *restrict total, __global const float *restrict partial) {
    __local float values[WG];
    float sum = 0.0f;
#pragma unroll 8
    for (uint i = get_local_id(0); i < GROUPS; i += WG) sum += partial[i];
    sum = sum_over_group(values, sum);
    if (get_local_id(0) == 0) total[0] = sum;
}
