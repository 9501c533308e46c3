// The checks that follow every launch. Each sets flags[slot] if it finds a difference.

// Compares a buffer with its image in 16-byte words, apart from a hole that may be written.
__kernel void changed(__global const uint4 *now, __global const uint4 *image, const ulong words,
                      const ulong hole_start, const ulong hole_end, __global int *flags,
                      const int slot) {
    const ulong item = get_global_id(0), resume = (hole_end + 15) / 16;
    const ulong word = item < hole_start / 16 ? item : item - hole_start / 16 + resume;
    if (word < words && any(now[word] != image[word])) flags[slot] = 1;

    const ulong byte = hole_end + item;
    if (byte < resume * 16 &&
        ((__global const uchar *)now)[byte] != ((__global const uchar *)image)[byte])
        flags[slot] = 1;
}

#define SAME(a, b) ((a) == (b) || (isnan(a) && isnan(b)))
#define EXACT(got, want) ((got) == (want))
#define CLOSE(got, want)                                                                           \
    (isfinite(want) ? isfinite(got) && fabs(got - want) <= atol + rtol * fabs(want)                \
                    : SAME(got, want))
// rtol is applied to each part, since the length of the largest numbers would overflow.
#define CLOSE_COMPLEX(got, want)                                                                   \
    (isfinite(want.x) && isfinite(want.y)                                                          \
         ? isfinite(got.x) && isfinite(got.y) &&                                                   \
               hypot(got.x - want.x, got.y - want.y) <= atol + hypot(rtol * want.x, rtol * want.y) \
         : SAME(got.x, want.x) && SAME(got.y, want.y))
#define LOAD(i, values) (values)[i]
#define LOAD_BFLOAT16(i, values) as_float((uint)(values)[i] << 16)

#ifdef DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif

// `compared` is null, or has a byte for each element, which is 0 for padding.
#define DIFFERS(name, stored, loaded, load, agree)                                                 \
    __kernel void name(__global const stored *whole, const ulong offset,                           \
                       __global const stored *expected, __global const uchar *compared,            \
                       const ulong count, const real rtol, const real atol, __global int *flags,   \
                       const int slot) {                                                           \
        const ulong i = get_global_id(0);                                                          \
        if (i >= count || (compared && !compared[i])) return;                                      \
        const loaded got = load(offset + i, whole), want = load(i, expected);                      \
        if (!agree(got, want)) flags[slot] = 1;                                                    \
    }
