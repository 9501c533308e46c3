"""Files that hold a whole program."""

import pytest

from autotune.targets.backend import Rejection

DEVICE = """
#define BOTH __host__ __device__
#define TRAIT(T, n) template <> struct Width<T> { enum { value = n }; }
const int OFFSET = 3, STEP = 2;
enum Mode { PLAIN, SHIFTED };
typedef struct __align__(8) { float low, high; } Pair;
template <class T = int> struct Width { enum { value = 1 }; };
template <> struct Width<Pair> { enum { value = 2 }; };
TRAIT(double, 5);
constexpr int twice(int n) { return 2 * n; }
namespace shapes {
#ifdef __CUDACC__
struct __align__(4) Box {
#else
struct Box {
#endif
    float side;
    BOTH float area() const { return side * side; }
    HOST_METHOD
};
}
extern "C" {
__global__ void k(float *y, Pair pair, shapes::Box box) {
    y[OFFSET * STEP + SHIFTED] = box.area() + pair.high + Width<Pair>::value +
                                 Width<double>::value + twice(Width<>::value);
}
}
"""
HOST = """
#include <iostream>
#include <vector>
static std::vector<float> y(32);
cudaEvent_t started;
typedef std::vector<int> Sizes;
class Timer : public std::exception {
  public:
    Timer() : begun(std::chrono::steady_clock::now()) {}
    template <class T> void report(std::ostream &to) const;
  private:
    std::chrono::time_point begun;
};
template <class T> void Timer::report(std::ostream &to) const { to << "} /* " << '}'; }
std::ostream &operator<<(std::ostream &to, const Pair &pair) { return to << pair.low; }
auto launch(const Sizes &sizes) -> std::string {
#if SIZE > 1
    k<<<sizes[0], 1'024>>>(y.data(), {}, {});
#endif
    return R"(")";
}
int main() { std::cout << launch({1}); }
"""


def test_a_kernel_gets_the_code_that_it_has_without_the_host(build, machine_code):
    method = "void show() const { std::cout << side; }"
    whole = build(DEVICE.replace("HOST_METHOD", method) + HOST, SIZE=2)
    assert machine_code(whole) == machine_code(build(DEVICE.replace("HOST_METHOD", "")))
    assert not {"y", "started"} & set(whole.symbols)


def test_an_error_after_host_code_keeps_its_line(build):
    source = DEVICE.replace("HOST_METHOD", "") + HOST
    line = source.count("\n") + 1
    with pytest.raises(Rejection, match=rf'^k.cu\({line}\): error: identifier "absent"'):
        build(source + "__global__ void broken() { absent; }")


def test_a_kernel_never_falls_back_on_another_overload(build):
    source = """
        short min(short a, short b) { std::cout << a; return 0; }
        __global__ void k(short *y) { y[0] = min(y[1], y[2]); }"""
    with pytest.raises(Rejection, match=r"^k.cu\(2\)"):
        build(source)


def test_without_host_code_a_function_needs_no_mark(build, machine_code):
    source = "float one() { return 1; } __global__ void k(float *y) { y[0] = one(); }"
    assert machine_code(build(source)) == machine_code(build(f"__device__ {source}"))
