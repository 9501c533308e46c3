/* Python's values in C. A dispatcher gets only the parts that its constraints use, with its own
   prefix. Blank lines separate the parts, and each defines one name from those above it. */

/* The study's constraints are computed as Python does: a whole number never overflows, and a
   fault such as a zero divisor gives no value, which breaks the constraint. */
enum { PREFIX_NONE, PREFIX_WHOLE, PREFIX_REAL, PREFIX_TEXT, PREFIX_LIMBS = @LIMBS };
typedef struct {
    int kind;
    uint32_t limb[PREFIX_LIMBS]; /* two's complement, lowest first */
    double real;
    const char *text;
} PREFIX_value;

static inline PREFIX_value PREFIX_none(void) {
    PREFIX_value r = {PREFIX_NONE, {0}, 0, NULL};
    return r;
}

static inline PREFIX_value PREFIX_whole(long long n) {
    PREFIX_value r = {PREFIX_WHOLE, {(uint32_t)n, (uint32_t)((uint64_t)n >> 32)}, 0, NULL};
    for (int i = 2; n < 0 && i < PREFIX_LIMBS; i++) r.limb[i] = UINT32_MAX;
    return r;
}

static inline PREFIX_value PREFIX_real(double x) {
    volatile double rounded = x; /* This keeps a product and a sum from being fused. */
    PREFIX_value r = {PREFIX_REAL, {0}, rounded, NULL};
    return r;
}

static inline PREFIX_value PREFIX_text(const char *s) {
    PREFIX_value r = {PREFIX_TEXT, {0}, 0, s};
    return r;
}

static inline bool PREFIX_wholes(PREFIX_value a, PREFIX_value b) {
    return a.kind == PREFIX_WHOLE && b.kind == PREFIX_WHOLE;
}

static inline bool PREFIX_negative(PREFIX_value a) {
    return a.limb[PREFIX_LIMBS - 1] >> 31 || a.real < 0;
}

static inline int PREFIX_bit(const PREFIX_value *a, int at) {
    return (int)(a->limb[at / 32] >> at % 32 & 1);
}

static inline int PREFIX_length(PREFIX_value a) {
    int n = 32 * PREFIX_LIMBS;
    while (n && !a.limb[n / 32 - 1]) n -= 32;
    while (n && !PREFIX_bit(&a, n - 1)) n--;
    return n;
}

static inline bool PREFIX_holds(PREFIX_value a) {
    return a.kind == PREFIX_TEXT ? *a.text != 0 : a.real != 0 || PREFIX_length(a);
}

/* The sum of a and a small multiple of b, for whole numbers. */
static inline PREFIX_value PREFIX_sum(PREFIX_value a, int factor, PREFIX_value b) {
    long long carry = 0;
    for (int i = 0; i < PREFIX_LIMBS; i++) {
        carry += (long long)a.limb[i] + factor * (long long)b.limb[i];
        a.limb[i] = (uint32_t)carry;
        carry = (carry - a.limb[i]) / 4294967296LL;
    }
    return a;
}

static inline PREFIX_value PREFIX_product(PREFIX_value a, PREFIX_value b) {
    PREFIX_value r = PREFIX_whole(0);
    for (int i = 0; i < PREFIX_LIMBS; i++) {
        uint64_t carry = 0;
        for (int j = 0; a.limb[i] && i + j < PREFIX_LIMBS; j++, carry >>= 32) {
            carry += (uint64_t)a.limb[i] * b.limb[j] + r.limb[i + j];
            r.limb[i + j] = (uint32_t)carry;
        }
    }
    return r;
}

static inline PREFIX_value PREFIX_two_to(int n) {
    PREFIX_value r = PREFIX_whole(0);
    r.limb[n / 32] = (uint32_t)1 << n % 32;
    return r;
}

static inline PREFIX_value PREFIX_append(PREFIX_value high, PREFIX_value low) {
    return PREFIX_sum(PREFIX_product(high, PREFIX_two_to(62)), 1, low);
}

static inline PREFIX_value PREFIX_uadd(PREFIX_value a) {
    return a.kind == PREFIX_TEXT ? PREFIX_none() : a;
}

static inline PREFIX_value PREFIX_usub(PREFIX_value a) {
    if (a.kind == PREFIX_WHOLE) return PREFIX_sum(PREFIX_whole(0), -1, a);
    return a.kind == PREFIX_REAL ? PREFIX_real(-a.real) : PREFIX_none();
}

static inline PREFIX_value PREFIX_abs(PREFIX_value a) {
    return PREFIX_negative(a) ? PREFIX_usub(a) : PREFIX_uadd(a);
}

/* Long division of whole numbers, rounded down. The rest has the divisor's sign. */
static inline PREFIX_value PREFIX_quotient(PREFIX_value a, PREFIX_value b, PREFIX_value *rest) {
    PREFIX_value q = PREFIX_whole(0), r = q, x = PREFIX_abs(a), y = PREFIX_abs(b);
    for (int i = PREFIX_length(x); i--;) {
        r = PREFIX_sum(PREFIX_whole(PREFIX_bit(&x, i)), 2, r);
        PREFIX_value less = PREFIX_sum(r, -1, y);
        if (PREFIX_negative(less)) continue;
        r = less;
        q.limb[i / 32] |= (uint32_t)1 << i % 32;
    }
    if (PREFIX_negative(a) != PREFIX_negative(b)) {
        q = PREFIX_sum(PREFIX_whole(-PREFIX_holds(r)), -1, q);
        if (PREFIX_holds(r)) r = PREFIX_sum(y, -1, r);
    }
    *rest = PREFIX_negative(b) ? PREFIX_usub(r) : r;
    return q;
}

/* A whole number times 2 to the power of `scale`, as the nearest double. */
static inline double PREFIX_scaled(PREFIX_value a, int scale) {
    PREFIX_value x = PREFIX_abs(a);
    int n = PREFIX_length(x), dropped = n > 62 ? n - 62 : 0;
    long long top = 0;
    while (n--) top = (n < dropped ? top : 2 * top) | PREFIX_bit(&x, n);
    return ldexp((double)(PREFIX_negative(a) ? -top : top), dropped + scale);
}

/* Turns a number into a real one, if it is a number and not too large. */
static inline bool PREFIX_to_real(PREFIX_value *a) {
    if (a->kind != PREFIX_WHOLE) return a->kind == PREFIX_REAL;
    *a = PREFIX_real(PREFIX_scaled(*a, 0));
    return isfinite(a->real);
}

static inline bool PREFIX_reals(PREFIX_value *a, PREFIX_value *b) {
    return PREFIX_to_real(a) && PREFIX_to_real(b);
}

static inline PREFIX_value PREFIX_floor(PREFIX_value a) {
    if (a.kind != PREFIX_REAL) return PREFIX_uadd(a);
    if (!isfinite(a.real)) return PREFIX_none();
    int n;
    double x = floor(a.real), mantissa = frexp(x, &n);
    if (n <= 62) return PREFIX_whole((long long)x);
    return PREFIX_product(PREFIX_whole((long long)ldexp(mantissa, 62)), PREFIX_two_to(n - 62));
}

static inline PREFIX_value PREFIX_ceil(PREFIX_value a) {
    return PREFIX_usub(PREFIX_floor(PREFIX_usub(a)));
}
