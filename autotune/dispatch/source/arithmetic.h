/* Python's arithmetic in C. A dispatcher gets only the parts that its constraints use, with its
   own prefix. Blank lines separate the parts, and each defines one name from those above it. */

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

static inline PREFIX_value PREFIX_add(PREFIX_value a, PREFIX_value b) {
    if (PREFIX_wholes(a, b)) return PREFIX_sum(a, 1, b);
    return PREFIX_reals(&a, &b) ? PREFIX_real(a.real + b.real) : PREFIX_none();
}

static inline PREFIX_value PREFIX_sub(PREFIX_value a, PREFIX_value b) {
    return PREFIX_add(a, PREFIX_usub(b));
}

static inline PREFIX_value PREFIX_mult(PREFIX_value a, PREFIX_value b) {
    if (PREFIX_wholes(a, b)) return PREFIX_product(a, b);
    return PREFIX_reals(&a, &b) ? PREFIX_real(a.real * b.real) : PREFIX_none();
}

static inline PREFIX_value PREFIX_div(PREFIX_value a, PREFIX_value b) {
    if (!PREFIX_holds(b)) return PREFIX_none();
    if (!PREFIX_wholes(a, b)) return PREFIX_reals(&a, &b) ? PREFIX_real(a.real / b.real) : PREFIX_none();
    /* The quotient gets bits to spare, and the last says whether more follow, so it rounds once. */
    PREFIX_value x = PREFIX_abs(a), y = PREFIX_abs(b), rest;
    int n = 57 + PREFIX_length(y) - PREFIX_length(x), shift = n > 0 ? n : 0;
    PREFIX_value q = PREFIX_quotient(PREFIX_product(x, PREFIX_two_to(shift)), y, &rest);
    q.limb[0] |= PREFIX_holds(rest);
    double r = PREFIX_scaled(PREFIX_negative(a) == PREFIX_negative(b) ? q : PREFIX_usub(q), -shift);
    return isfinite(r) ? PREFIX_real(r) : PREFIX_none();
}

static inline PREFIX_value PREFIX_divmod(PREFIX_value a, PREFIX_value b, PREFIX_value *rest) {
    if (PREFIX_holds(b) && PREFIX_wholes(a, b)) return PREFIX_quotient(a, b, rest);
    if (!PREFIX_holds(b) || !PREFIX_reals(&a, &b)) return *rest = PREFIX_none();
    double r = fmod(a.real, b.real);
    bool borrows = r != 0 && (r < 0) != (b.real < 0);
    double q = (a.real - r) / b.real - borrows;
    *rest = PREFIX_real(borrows ? r + b.real : r);
    return PREFIX_real(floor(q) + (q - floor(q) > 0.5));
}

static inline PREFIX_value PREFIX_floordiv(PREFIX_value a, PREFIX_value b) {
    return PREFIX_divmod(a, b, &b);
}

static inline PREFIX_value PREFIX_mod(PREFIX_value a, PREFIX_value b) {
    PREFIX_divmod(a, b, &b);
    return b;
}

static inline PREFIX_value PREFIX_log2(PREFIX_value a) {
    PREFIX_value x = a;
    if (!PREFIX_holds(a) || PREFIX_negative(a) || a.kind == PREFIX_TEXT) return PREFIX_none();
    if (PREFIX_to_real(&x)) return PREFIX_real(log2(x.real));
    return PREFIX_real(log2(PREFIX_scaled(a, -PREFIX_length(a))) + PREFIX_length(a));
}

/* Gives -1, 0 or 1 as a is below, at or above b; 2 for a NaN; 3 for text beside a number. */
static inline int PREFIX_order(PREFIX_value a, PREFIX_value b) {
    if (a.kind == PREFIX_TEXT || b.kind == PREFIX_TEXT) {
        return a.kind != b.kind ? 3 : (strcmp(a.text, b.text) > 0) - (strcmp(a.text, b.text) < 0);
    }
    if (a.kind != b.kind) { /* Only numbers that round to one double need the exact test. */
        double x = a.real + PREFIX_scaled(a, 0), y = b.real + PREFIX_scaled(b, 0);
        if (x != y) return x < y ? -1 : x > y ? 1 : 2;
        if (!isfinite(x)) return (a.real > b.real) - (a.real < b.real);
        a = PREFIX_floor(a);
        b = PREFIX_floor(b);
    }
    if (a.kind == PREFIX_REAL) return a.real < b.real ? -1 : a.real > b.real ? 1 : 2 * (a.real != b.real);
    a = PREFIX_sum(a, -1, b);
    return PREFIX_negative(a) ? -1 : PREFIX_holds(a);
}

/* Whether the order of a and b is one of two. */
static inline PREFIX_value PREFIX_ordered(PREFIX_value a, PREFIX_value b, int one, int other) {
    int order = a.kind && b.kind ? PREFIX_order(a, b) : 3;
    return order == 3 ? PREFIX_none() : PREFIX_whole(order == one || order == other);
}

static inline PREFIX_value PREFIX_lt(PREFIX_value a, PREFIX_value b) { return PREFIX_ordered(a, b, -1, -1); }

static inline PREFIX_value PREFIX_lte(PREFIX_value a, PREFIX_value b) { return PREFIX_ordered(a, b, -1, 0); }

static inline PREFIX_value PREFIX_gt(PREFIX_value a, PREFIX_value b) { return PREFIX_ordered(a, b, 1, 1); }

static inline PREFIX_value PREFIX_gte(PREFIX_value a, PREFIX_value b) { return PREFIX_ordered(a, b, 1, 0); }

static inline PREFIX_value PREFIX_eq(PREFIX_value a, PREFIX_value b) {
    return a.kind && b.kind ? PREFIX_whole(PREFIX_order(a, b) == 0) : PREFIX_none();
}

static inline PREFIX_value PREFIX_if(PREFIX_value test, PREFIX_value yes, PREFIX_value no) {
    return !test.kind ? test : PREFIX_holds(test) ? yes : no;
}

static inline PREFIX_value PREFIX_not(PREFIX_value a) {
    return PREFIX_if(a, PREFIX_whole(0), PREFIX_whole(1));
}

static inline PREFIX_value PREFIX_noteq(PREFIX_value a, PREFIX_value b) { return PREFIX_not(PREFIX_eq(a, b)); }

static inline PREFIX_value PREFIX_and(PREFIX_value a, PREFIX_value b) { return PREFIX_if(a, b, a); }

static inline PREFIX_value PREFIX_or(PREFIX_value a, PREFIX_value b) { return PREFIX_if(a, a, b); }

static inline PREFIX_value PREFIX_min(PREFIX_value a, PREFIX_value b) { return PREFIX_if(PREFIX_lt(b, a), b, a); }

static inline PREFIX_value PREFIX_max(PREFIX_value a, PREFIX_value b) { return PREFIX_if(PREFIX_gt(b, a), b, a); }

static inline PREFIX_value PREFIX_pow(PREFIX_value a, PREFIX_value b) {
    PREFIX_value r = PREFIX_whole(1), size = PREFIX_abs(a);
    if (!size.kind || !PREFIX_uadd(b).kind) return PREFIX_none();
    if (PREFIX_order(size, r) == 1) {
        PREFIX_value too_large = PREFIX_gt(PREFIX_mult(b, PREFIX_log2(size)), PREFIX_whole(@MAX_BITS));
        if (!too_large.kind || PREFIX_holds(too_large)) return PREFIX_none();
    }
    if (PREFIX_wholes(a, b) && !PREFIX_negative(b)) {
        for (int i = PREFIX_length(b); i--;) {
            r = PREFIX_product(r, PREFIX_bit(&b, i) ? PREFIX_product(r, a) : r);
        }
        return r;
    }
    if (!PREFIX_reals(&a, &b)) return PREFIX_none();
    if (a.real < 0 && (!isfinite(b.real) || b.real != floor(b.real))) return PREFIX_none();
    r = PREFIX_real(pow(a.real, b.real));
    return isfinite(a.real) && isfinite(b.real) && !isfinite(r.real) ? PREFIX_none() : r;
}

static inline PREFIX_value PREFIX_lshift(PREFIX_value a, PREFIX_value b) {
    if (!PREFIX_wholes(a, b) || PREFIX_length(b) > 31 || b.limb[0] > @MAX_BITS) return PREFIX_none();
    return PREFIX_product(a, PREFIX_two_to((int)b.limb[0]));
}

static inline PREFIX_value PREFIX_rshift(PREFIX_value a, PREFIX_value b) {
    if (!PREFIX_wholes(a, b) || PREFIX_negative(b)) return PREFIX_none();
    b = PREFIX_min(b, PREFIX_whole(PREFIX_length(PREFIX_abs(a))));
    return PREFIX_quotient(a, PREFIX_two_to((int)b.limb[0]), &b);
}

static inline PREFIX_value PREFIX_bitand(PREFIX_value a, PREFIX_value b) {
    for (int i = 0; i < PREFIX_LIMBS; i++) a.limb[i] &= b.limb[i];
    return PREFIX_wholes(a, b) ? a : PREFIX_none();
}

static inline PREFIX_value PREFIX_bitor(PREFIX_value a, PREFIX_value b) {
    for (int i = 0; i < PREFIX_LIMBS; i++) a.limb[i] |= b.limb[i];
    return PREFIX_wholes(a, b) ? a : PREFIX_none();
}
