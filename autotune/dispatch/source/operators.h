/* Python's operators on the values of values.h, whose first comment holds here too. Each is named
   after its class in Python's syntax tree. */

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
