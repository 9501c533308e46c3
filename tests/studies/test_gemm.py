def test_double_buffered_tiles_multiply_whole_and_ragged_matrices(init, run_baseline):
    study = init("gemm", TILE_M=32, TILE_K=8, ITEM_N=8, LANES_N=4, PAD=1, SLABS=2)
    run_baseline(study, m=64, n=128, k=24)


def test_the_baseline_multiplies_matrices_smaller_than_its_tile(init, run_baseline):
    run_baseline(init("gemm"), m=3, n=5, k=1)
