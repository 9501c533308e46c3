#include "factor.h"

kernel void scale(global int *y, global const int *x, const int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    volatile int value = -1;
    for (int turn = 0; turn < SPIN; turn++) value = FACTOR * x[i] + OFFSET;
    y[i] = value;
}
