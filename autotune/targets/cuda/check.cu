// The checks that follow every launch. Each sets *flag if it finds a difference.

typedef unsigned long long count_t;

static __device__ count_t item() { return blockIdx.x * count_t(blockDim.x) + threadIdx.x; }

// Compares a buffer with its image in 16-byte words, apart from a hole that may be written.
extern "C" __global__ void changed(const uint4 *now, const uint4 *image, count_t words,
                                   count_t hole_start, count_t hole_end, int *flag) {
    const count_t resume = (hole_end + 15) / 16;
    const count_t word = item() < hole_start / 16 ? item() : item() - hole_start / 16 + resume;
    if (word < words) {
        const uint4 a = now[word], b = image[word];
        if (a.x != b.x || a.y != b.y || a.z != b.z || a.w != b.w) *flag = 1;
    }
    const count_t byte = hole_end + item();
    if (byte < resume * 16 && ((const char *)now)[byte] != ((const char *)image)[byte]) *flag = 1;
}

// The toolkit's headers for these two would take longer to compile than all the rest.
struct Half { unsigned short bits; };
struct BrainFloat { unsigned short bits; };

template <class T> static __device__ T loaded(T value) { return value; }
static __device__ float loaded(BrainFloat value) { return __uint_as_float(unsigned(value.bits) << 16); }
static __device__ float loaded(Half value) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
    return result;
}

template <class T> static __device__ bool same(T a, T b) { return a == b || (a != a && b != b); }

template <class T> static __device__ bool real_agrees(T got, T want, T rtol, T atol) {
    if (!isfinite(want)) return same(got, want);
    return isfinite(got) && fabs(got - want) <= atol + rtol * fabs(want);
}

// rtol is applied to each part, since the length of the largest numbers would overflow.
template <class C, class T> static __device__ bool complex_agrees(C got, C want, T rtol, T atol) {
    if (!isfinite(want.x) || !isfinite(want.y)) return same(got.x, want.x) && same(got.y, want.y);
    return isfinite(got.x) && isfinite(got.y) &&
           hypot(got.x - want.x, got.y - want.y) <= atol + hypot(rtol * want.x, rtol * want.y);
}

#define EXACT(got, want, rtol, atol) ((got) == (want))

// `compared` is null, or has a byte for each element, which is 0 for padding.
#define DIFFERS(name, stored, real, agrees)                                                        \
    extern "C" __global__ void name(const stored *values, const stored *expected,                  \
                                    const char *compared, count_t count, double rtol, double atol, \
                                    int *flag) {                                                   \
        if (item() < count && (!compared || compared[item()]) &&                                   \
            !agrees(loaded(values[item()]), loaded(expected[item()]), real(rtol), real(atol)))     \
            *flag = 1;                                                                             \
    }
