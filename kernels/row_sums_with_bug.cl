// The sum of each row of a matrix, one work-group per row. It has a DELIBERATE BUG, marked below,
// for the `wrong-answer` tutorial; reduction.cl is the kernel to copy.
//
//   WG      work-items per group, a power of two
//   UNROLL  loads in flight per work-item

// BUG: this should be WG. A smaller group skips most of its row, so it is faster, and wrong.
#define STRIDE 256

__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void row_sums(__global float *restrict sums, __global const float *restrict x, const uint columns) {
    __local float tree[WG];
    __global const float *row = x + get_group_id(0) * columns;
    const uint item = get_local_id(0);

    float sum = 0.0f;
    for (uint first = item; first < columns; first += UNROLL * STRIDE) {
#pragma unroll
        for (uint u = 0; u < UNROLL; u++) {
            const uint i = first + u * STRIDE;
            sum += i < columns ? row[i] : 0.0f;
        }
    }

    tree[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = WG / 2; reach > 0; reach /= 2) {
        if (item < reach) tree[item] += tree[item + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (item == 0) sums[get_group_id(0)] = tree[0];
}
