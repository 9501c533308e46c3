"""A wrong configuration loses, and a right one is not rejected."""

import pytest
import torch
import triton
import triton.language as tl

import autotune
from tests.triton_kernels import kernels
from tests.triton_kernels.kernels import (
    DEVICE,
    blocks,
    double,
    doubled,
    grid,
    partial_sums,
    randn,
    stored_trials,
    total,
    with_fault,
)

N = 1000


def statuses(database):
    return [status for _, status, _ in stored_trials(database)]


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (kernels.WRONG, r"y\[77\] = .*, where others give .*; 1 of 1,000 elements differ"),
        (kernels.SLIGHT, "elements differ"),
        (kernels.PARTIAL, "3 of 1,000 elements were never written"),
        (kernels.IDLE, " of 1,000 elements were never written"),
        (kernels.SPOILING, r"x\[0\] = .*it changed an input"),
        (kernels.OVERRUN, "it wrote outside the memory of y"),
    ],
)
def test_a_dissenter_is_rejected_and_named(database, fault, reason, first):
    configs = with_fault(fault)[:: -1 if first else 1]
    kernel = autotune.triton(configs, key=["n"])(double)
    x = randn(N)
    # The output already holds the right answer, as memory that PyTorch reuses often does.
    with pytest.warns(RuntimeWarning, match=f"BLOCK=1024,FAULT={fault.value},.*{reason}"):
        y = doubled(kernel, x, 2 * x)
    assert kernel.best_config.kwargs["FAULT"] == 0
    assert torch.equal(x, randn(N))
    assert torch.equal(y, 2 * x)
    assert sorted(statuses(database)) == ["ok", "ok", "ok", "wrong"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64, torch.int32, torch.uint8])
def test_a_partial_write_shows_in_every_type(dtype):
    kernel = autotune.triton(with_fault(kernels.PARTIAL), key=["n"])(double)
    x = (randn(N).abs() * 9 + 2).to(dtype)
    y = 2 * x
    y[0] = 0
    with pytest.warns(RuntimeWarning, match="never written"):
        assert torch.equal(doubled(kernel, x, y), 2 * x)


def test_a_kernel_that_updates_in_place_needs_no_restore_value():
    kernel = autotune.triton(with_fault(kernels.WRONG), key=["n"])(double)
    x = randn(N)
    with pytest.warns(RuntimeWarning, match="FAULT=1"):
        doubled(kernel, x, x)
    assert torch.equal(x, 2 * randn(N))


def test_sums_that_differ_by_rounding_agree(database):
    kernel = autotune.triton(blocks(64, 256, 1024, 4096), key=["n"])(total)
    x, out = randn(4000), torch.zeros(1, device=DEVICE)
    kernel[grid(4000)](x, out, 4000)
    torch.testing.assert_close(out[0], x.sum(), rtol=1e-4, atol=1e-3)
    assert statuses(database) == ["ok"] * 4


@triton.jit
def split_product(a, b, c, SPLIT: tl.constexpr, STEPS: tl.constexpr, DROP: tl.constexpr):
    rows, depth = tl.arange(0, 32), tl.program_id(0) * STEPS * 16 + tl.arange(0, 16)
    result = tl.zeros((32, 32), tl.float32)
    for step in tl.static_range(STEPS - DROP):
        left = tl.load(a + rows[:, None] * 256 + depth[None, :] + 16 * step)
        result = tl.dot(
            left, tl.load(b + (depth[:, None] + 16 * step) * 32 + rows[None, :]), result
        )
    places = c + rows[:, None] * 32 + rows[None, :]
    if SPLIT == 1:
        tl.store(places, result.to(c.dtype.element_ty))
    else:
        tl.atomic_add(places, result.to(c.dtype.element_ty))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_split_sums_agree_with_a_whole_one_but_a_dropped_step_does_not(database, dtype):
    configs = [
        triton.Config(
            {"SPLIT": split, "STEPS": 16 // split, "DROP": drop},
            pre_hook=(lambda named: named["c"].zero_()) if split > 1 else None,
        )
        for split, drop in [(1, 0), (2, 0), (8, 0), (16, 0), (1, 1)]
    ]
    kernel = autotune.triton(configs, key=[])(split_product)
    a, b = randn(32, 256, dtype=dtype), randn(512, 32, dtype=dtype)[256:]
    c = torch.full((32, 32), 7, dtype=dtype, device=DEVICE)
    with pytest.warns(RuntimeWarning, match="DROP=1"):
        kernel[lambda meta: (meta["SPLIT"],)](a, b, c)
    torch.testing.assert_close(c, a @ b, rtol=0.01, atol=0.2)
    assert statuses(database) == ["ok"] * 4 + ["wrong"]


def test_what_all_leave_unwritten_is_no_fault(database):
    kernel = autotune.triton(blocks(64, 128, 256), key=["n"])(double)
    y = torch.full((N + 50,), torch.nan, device=DEVICE)
    y[-9:] = 1e35
    assert doubled(kernel, randn(N), y)[N:-9].isnan().all()
    assert statuses(database) == ["ok"] * 3


@pytest.mark.parametrize("mark", [-1e4, -1e30])
def test_marks_do_not_hide_a_wrong_element(mark):
    kernel = autotune.triton(with_fault(kernels.WRONG), key=["n"])(double)
    x = randn(N)
    x[::2] = mark
    with pytest.warns(RuntimeWarning, match=r"y\[77\]"):
        doubled(kernel, x)


def test_a_workspace_may_be_laid_out_by_the_block_size(database):
    x, y, sums = randn(N), torch.empty(N, device=DEVICE), torch.zeros(16, device=DEVICE)
    configs = blocks(64, 128, 512, EXTRA=1)  # Their totals differ too.
    kernel = autotune.triton(configs, key=["n"])(partial_sums)
    with pytest.warns(RuntimeWarning, match="lays `sums` out in its own way"):
        kernel[grid(N)](x, y, sums, N)
    assert statuses(database) == ["ok"] * 3

    autotune.triton(configs, key=["n"], scratch=["sums"])(partial_sums)[grid(N)](x, y, sums, N)
    assert statuses(database) == ["ok"] * 3


@pytest.mark.parametrize("sizes", [(64, 128, 512), (128, 1024, 2048, 4096)])
def test_partial_sums_are_judged_by_their_total_whether_or_not_most_are_alike(database, sizes):
    x, y, sums = randn(N), torch.empty(N, device=DEVICE), torch.zeros(16, device=DEVICE)
    configs = [*blocks(*sizes, EXTRA=0), *blocks(256, EXTRA=1)]
    with pytest.warns(RuntimeWarning, match="rejected:\n  BLOCK=256,EXTRA=1.*sums"):
        autotune.triton(configs, key=["n"])(partial_sums)[grid(N)](x, y, sums, N)
    torch.testing.assert_close(sums.sum(), x.sum(), rtol=1e-4, atol=1e-3)
    assert statuses(database) == ["ok"] * len(sizes) + ["wrong"]


def test_a_softmax_over_a_part_of_the_row_is_wrong_although_its_total_is_right():
    @triton.jit
    def softmax(x, y, n, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        powers = tl.exp(tl.load(x + at, at < n, -float("inf")))
        tl.store(y + at, powers / tl.sum(powers), at < n)

    kernel = autotune.triton(blocks(256, 1024, 2048), key=["n"])(softmax)
    with pytest.warns(RuntimeWarning, match="rejected:\n  BLOCK=256"):
        kernel[(1,)](randn(N), torch.zeros(N, device=DEVICE), N)


@triton.jit
def chosen_row(rows, y, ROW: tl.constexpr):
    """The test says what each configuration gives."""
    at = tl.arange(0, 1024)
    tl.store(y + at, tl.load(rows + 1024 * ROW + at).to(y.dtype.element_ty))


def statuses_of_rows(database, rows, dtype):
    kernel = autotune.triton([triton.Config({"ROW": row}) for row in range(4)], [])(chosen_row)
    with pytest.warns(RuntimeWarning, match="rejected"):
        kernel[(1,)](rows, torch.zeros(1024, dtype=dtype, device=DEVICE))
    return statuses(database)


def test_rounding_in_a_large_row_is_no_fault_when_other_rows_are_tiny(database):
    rows = randn(1024).repeat(4, 1)
    rows[:, :512] *= 1e-12
    rows[:, 700] = torch.tensor([1e-8, 1e-8, -2e-7, 0.01])  # Its terms cancel.
    assert statuses_of_rows(database, rows, torch.float32) == ["ok"] * 3 + ["wrong"]


@pytest.mark.parametrize(("place", "error"), [(slice(5, 6), 2), (slice(0, 50), 1)])
def test_a_few_quantised_values_may_be_rounded_the_other_way(database, place, error):
    rows = (randn(1024) * 40).clamp(-120, 120).round().repeat(4, 1)
    rows[2, 7:9] += 1
    rows[3, place] += error
    assert statuses_of_rows(database, rows, torch.int8) == ["ok"] * 3 + ["wrong"]


@pytest.mark.parametrize(("dtype", "largest"), [(torch.int8, 5), (torch.int32, 120)])
def test_an_index_must_not_be_off_by_one(database, dtype, largest):
    rows = (randn(1024).abs() * 40).clamp(max=largest).round().repeat(4, 1)
    rows[3, 7] += 1
    assert statuses_of_rows(database, rows, dtype) == ["ok"] * 3 + ["wrong"]


def test_without_a_majority_the_first_is_used_and_each_process_is_warned(database):
    configs = [*blocks(64, FAULT=0), *blocks(1024, FAULT=1), *blocks(1024, FAULT=2)]
    for _ in range(2):
        kernel = autotune.triton(configs, key=["n"])(double)
        with pytest.warns(RuntimeWarning, match="No majority .* agrees on `y`"):
            doubled(kernel, randn(N))
        assert kernel.best_config is configs[0]
    assert kernels.count_searches(database) == 1


def test_more_different_results_than_are_kept_do_not_hide_the_majority(database):
    @triton.jit
    def shift(x, y, BY: tl.constexpr, COPY: tl.constexpr):
        tl.store(y + tl.arange(0, 16), tl.load(x + tl.arange(0, 16)) + BY)

    offsets = [0, 1, 2, 3, 4, 5, 9, 6, 9, 7] + [9] * 7
    configs = [triton.Config({"BY": by, "COPY": copy}) for copy, by in enumerate(offsets)]
    kernel = autotune.triton(configs, key=[])(shift)
    with pytest.warns(RuntimeWarning, match="and 3 more"):
        kernel[(1,)](randn(16), torch.empty(16, device=DEVICE))
    assert kernel.best_config.kwargs["BY"] == 9
    assert statuses(database).count("ok") == 9


def in_place(x, y):
    torch.mul(x, 2, out=y)


@pytest.mark.parametrize(
    "reference",
    [
        lambda x: 2 * x,
        lambda x, n: {"y": (2 * x[:n]).double().cpu().numpy()},
        in_place,
        lambda *args: args[1].copy_(2 * args[0]),
    ],
)
def test_a_reference_overrules_a_majority(reference):
    configs = [*blocks(256, 512, 1024, FAULT=1), *blocks(64, FAULT=0)]
    kernel = autotune.triton(configs, key=["n"], reference=reference)(double)
    with pytest.warns(RuntimeWarning, match="where the reference gives"):
        assert torch.equal(doubled(kernel, randn(N)), 2 * randn(N))


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (lambda x: 3 * x, "no configuration of double agrees with the reference"),
        (lambda x: x[:5], r"gives `y` the shape \[5\], not \[1000\]"),
        (lambda z: z, "takes `z`, but the kernel was called with x, y, n"),
        (lambda x: {"out": x}, "gives `out`, but the tensors are x, y"),
        (lambda x: None, "neither returned a result nor wrote one"),
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_mistaken_reference_stops_the_call_and_bars_nothing(reference, message):
    kernel = autotune.triton(blocks(256, 512), key=["n"], reference=reference)(double)
    y = torch.zeros(N, device=DEVICE)
    with pytest.raises(autotune.AutotuneError, match=message):
        doubled(kernel, randn(N), y)
    assert not y.any()


def test_the_users_tolerance_replaces_the_default(database):
    doubled(autotune.triton(with_fault(kernels.SLIGHT), ["n"], rtol=0.02)(double), randn(N))
    assert statuses(database) == ["ok"] * 4


def test_zeros_prove_nothing_so_the_key_is_tuned_by_a_later_call(database):
    configs = with_fault(kernels.IDLE)
    kernel = autotune.triton(configs, key=["n"])(double)
    with pytest.warns(RuntimeWarning, match="nothing but zeros"):
        doubled(kernel, torch.zeros(N, device=DEVICE), torch.zeros(N, device=DEVICE))
    assert kernel.best_config is configs[0]
    assert not database.exists()
    with pytest.warns(RuntimeWarning, match="never written"):
        assert torch.equal(doubled(kernel, randn(N)), 2 * randn(N))


def test_one_that_is_wrong_only_sometimes_loses(database):
    launches = []

    def spoil_the_third(named):
        launches.append(None)
        named["x"][5] += len(launches) == 3

    flaky = triton.Config({"BLOCK": 1024}, pre_hook=spoil_the_third)
    kernel = autotune.triton([*blocks(32, 64, 128), flaky], key=["n"])(double)
    with pytest.warns(RuntimeWarning, match="after an earlier launch passed"):
        doubled(kernel, randn(N))
    assert kernel.best_config is not flaky


def test_copies_keep_strides_alignment_and_aliasing():
    seen = []

    def note(named):
        x, y = named["x"], named["y"]
        seen.append((x.data_ptr(), x.data_ptr() % 256, y.data_ptr() - x.data_ptr(), x.stride()))

    whole = randn(2 * N + 3)
    x, y = whole[3 : N + 3].view(10, 100).T, whole[N + 3 :]
    configs = [triton.Config({"BLOCK": size}, pre_hook=note) for size in (256, 512)]
    doubled(autotune.triton(configs, key=["n"])(double), x, y)
    assert len({place[1:] for place in seen}) == 1
    assert [place[0] == x.data_ptr() for place in seen] == [False] * (len(seen) - 1) + [True]
    assert torch.equal(y, 2 * whole[3 : N + 3])
