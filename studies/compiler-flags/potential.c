/* The potential energy of equal charges: the sum of 1 / distance over all pairs.
 *
 * Millions of small terms go into single-precision sums, so each sum carries a correction for what
 * rounding lost (Kahan's method). -ffast-math lets the compiler simplify that correction to zero.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define LANES 8

static float next_coordinate(uint32_t *state) {
    *state = *state * 1664525u + 1013904223u;
    return (float)(*state >> 8) / 16777216.0f;
}

int main(int argc, char **argv) {
    const int count = argc > 1 ? atoi(argv[1]) : 0;
    if (count < 2) {
        fprintf(stderr, "usage: potential POINTS\n");
        return 2;
    }
    float *x = malloc(4 * (size_t)count * sizeof *x);
    if (!x) return 1;
    float *y = x + count, *z = y + count, *terms = z + count;
    uint32_t state = 1;
    for (int i = 0; i < 3 * count; i++) x[i] = next_coordinate(&state);

    float sums[LANES] = {0}, lost[LANES] = {0};
    double energy = 0;
    for (int i = 1; i < count; i++) {
        for (int j = 0; j < i; j++) {
            const float dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
            terms[j] = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 1e-4f);
        }
        const int whole = i - i % LANES;
        for (int j = 0; j < whole; j += LANES) {
            for (int lane = 0; lane < LANES; lane++) {
                const float term = terms[j + lane] - lost[lane], sum = sums[lane] + term;
                lost[lane] = (sum - sums[lane]) - term;
                sums[lane] = sum;
            }
        }
        for (int j = whole; j < i; j++) energy += terms[j];
    }
    for (int lane = 0; lane < LANES; lane++) energy += sums[lane];
    printf("energy %.9g\n", energy);
    free(x);
    return 0;
}
