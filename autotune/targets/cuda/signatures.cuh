// Describes a kernel's parameters as numbers, which signatures.py reads from a mangled name.
// Every name has a prefix, because a study's options may define any short name as a macro.
#pragma once
namespace autotune_types {
template <unsigned long long...> struct at_list {};
template <class, class> __device__ char at_signature;
template <bool> struct at_if {};
template <> struct at_if<true> { typedef int at_ok; };

// The codes are the positions in DTYPES of signatures.py.
template <int at_c, int at_w = 1> struct at_is { enum { at_code = at_c, at_width = at_w }; };
template <class at_T> struct at_integer
    : at_is<(sizeof(at_T) == 8 ? 7 : sizeof(at_T) == 4 ? 5 : sizeof(at_T) == 2 ? 3 : 1) +
            (at_T(-1) > at_T(0))> {};
template <class at_T, bool = __is_enum(at_T)> struct at_number : at_is<0> {};
template <class at_T> struct at_number<at_T, true> : at_number<__underlying_type(at_T)> {};
#define AUTOTUNE_NUMBER(at_T, ...) template <> struct at_number<at_T> : __VA_ARGS__ {};
#define AUTOTUNE_INTEGER(at_T) AUTOTUNE_NUMBER(at_T, at_integer<at_T>)
AUTOTUNE_INTEGER(char) AUTOTUNE_INTEGER(signed char) AUTOTUNE_INTEGER(unsigned char)
AUTOTUNE_INTEGER(short) AUTOTUNE_INTEGER(unsigned short)
AUTOTUNE_INTEGER(int) AUTOTUNE_INTEGER(unsigned)
AUTOTUNE_INTEGER(long) AUTOTUNE_INTEGER(unsigned long)
AUTOTUNE_INTEGER(long long) AUTOTUNE_INTEGER(unsigned long long)
AUTOTUNE_NUMBER(float, at_is<10>) AUTOTUNE_NUMBER(double, at_is<11>)
AUTOTUNE_NUMBER(bool, at_is<13>)
}
struct __half; struct __half2; struct __nv_bfloat16; struct __nv_bfloat162;
namespace autotune_types {
template <> struct at_number<__half, false> : at_is<9> {};
template <> struct at_number<__half2, false> : at_is<9, 2> {};
template <> struct at_number<__nv_bfloat16, false> : at_is<12> {};
template <> struct at_number<__nv_bfloat162, false> : at_is<12, 2> {};
#define AUTOTUNE_VECTOR(at_T, at_w) \
  AUTOTUNE_NUMBER(at_T##at_w, at_is<at_number<decltype(at_T##at_w::x)>::at_code, at_w>)
#define AUTOTUNE_VECTORS(at_T) \
  AUTOTUNE_VECTOR(at_T, 2) AUTOTUNE_VECTOR(at_T, 3) AUTOTUNE_VECTOR(at_T, 4)
AUTOTUNE_VECTORS(char) AUTOTUNE_VECTORS(uchar) AUTOTUNE_VECTORS(short) AUTOTUNE_VECTORS(ushort)
AUTOTUNE_VECTORS(int) AUTOTUNE_VECTORS(uint) AUTOTUNE_VECTORS(long) AUTOTUNE_VECTORS(ulong)
AUTOTUNE_VECTORS(longlong) AUTOTUNE_VECTORS(ulonglong)
AUTOTUNE_VECTORS(float) AUTOTUNE_VECTORS(double)

// A struct's members are found by trying to initialise it with one value more each time.
// Such a value converts only to numbers and pointers, so it reaches into inner structs and arrays.
template <class at_T> struct at_member { enum { at_code = at_number<at_T>::at_code }; };
template <class at_T> struct at_member<at_T*> { enum { at_code = 7 }; };
template <int at_low, int at_high> struct at_value {
  template <class at_T, typename at_if<(at_member<at_T>::at_code >= at_low &&
                                        at_member<at_T>::at_code <= at_high)>::at_ok = 0>
  __device__ operator at_T() const;
};
struct at_anything { template <class at_T> __device__ operator at_T() const; };
template <class, class at_T, class... at_V> struct at_try { enum { at_yes = 0 }; };
template <class at_T, class... at_V> struct at_try<decltype(void(at_T{at_V()...})), at_T, at_V...> {
  enum { at_yes = 1 };
};
template <class at_T, class... at_V> using at_takes = at_try<void, at_T, at_V...>;
// Bit 15 says that some member could not be told.
template <bool at_more, class at_T, class... at_V> struct at_members {
  enum {
    at_bits = (!sizeof...(at_V) || at_takes<at_T, at_V..., at_anything>::at_yes ||
               at_takes<at_T, at_V..., at_value<9, 9>>::at_yes ||
               at_takes<at_T, at_V..., at_value<12, 12>>::at_yes) << 15
  };
};
#define AUTOTUNE_BIT(at_low, at_high) \
  at_takes<at_T, at_V..., at_value<at_low, at_high>>::at_yes << at_low
template <class at_T, class... at_V> struct at_members<true, at_T, at_V...> {
  typedef at_value<1, 13> at_any;
  enum {
    at_more = sizeof...(at_V) < 32 && at_takes<at_T, at_V..., at_any, at_any>::at_yes,
    at_bits = AUTOTUNE_BIT(1, 2) | AUTOTUNE_BIT(3, 4) | AUTOTUNE_BIT(5, 6) | AUTOTUNE_BIT(7, 8) |
              AUTOTUNE_BIT(9, 9) | AUTOTUNE_BIT(10, 10) | AUTOTUNE_BIT(11, 11) |
              AUTOTUNE_BIT(12, 12) | AUTOTUNE_BIT(13, 13) |
              at_members<at_more, at_T, at_V..., at_any>::at_bits
  };
};
template <class at_T, bool = __is_class(at_T) && !at_number<at_T>::at_code && __is_trivial(at_T)>
struct at_struct { enum { at_bits = 0 }; };
template <class at_T> struct at_struct<at_T, true>
    : at_members<at_takes<at_T, at_value<1, 13>>::at_yes, at_T> {};

// A type that has no size, such as void, is described by 0.
template <class at_T, class = int> struct at_element {
  static constexpr unsigned long long at_all = 0;
};
template <class at_T> struct at_element<at_T, typename at_if<(sizeof(at_T) > 0)>::at_ok> {
  static constexpr unsigned long long at_all =
      (unsigned long long)sizeof(at_T) << 32 | (unsigned long long)at_struct<at_T>::at_bits << 16 |
      at_number<at_T>::at_width << 8 | at_number<at_T>::at_code << 1;
};
template <class at_T> struct at_plain : at_element<at_T> {};
template <class at_T> struct at_plain<const at_T> : at_plain<at_T> {};
template <class at_T> struct at_plain<volatile at_T> : at_plain<at_T> {};
template <class at_T> struct at_plain<const volatile at_T> : at_plain<at_T> {};
template <class at_T> struct at_row { typedef at_T at_type; };
template <class at_T, unsigned long at_n> struct at_row<at_T[at_n]> : at_row<at_T> {};
template <class at_T> struct at_parameter : at_plain<at_T> {};
template <class at_T> struct at_parameter<at_T*> {
  static constexpr unsigned long long at_all = at_plain<typename at_row<at_T>::at_type>::at_all | 1;
};
template <class at_T> struct at_parameter<at_T* __restrict__> : at_parameter<at_T*> {};
template <class at_T> struct at_parameter<at_T&> : at_parameter<at_T*> {};
template <class... at_P>
__device__ at_list<at_parameter<at_P>::at_all...> at_describe(void (*)(at_P...));
}
