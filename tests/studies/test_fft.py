import pytest

import autotune


def test_two_passes_in_slices_transform_both_ways(init, run_baseline):
    study = init("fft", GLOBAL_RADIX=128, LOCAL_RADIX=16, PAD=0, TWIDDLES="table", SLICE=16)
    run_baseline(study, length=1024, batch=17)


def test_three_passes_go_through_scratch(init, run_baseline):
    run_baseline(init("fft", GLOBAL_RADIX=32, LOCAL_RADIX=4, WG=32), length=2048, batch=3)


def test_a_length_that_is_no_power_of_two_is_refused(init, run_baseline):
    with pytest.raises(autotune.AutotuneError, match="power of two"):
        run_baseline(init("fft"), length=1000)
