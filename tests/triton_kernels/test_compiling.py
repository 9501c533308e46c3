"""The real compiler, for a card that need not be there. Nothing is launched."""

import subprocess
import sys

PROGRAM = """
    import os, shutil, types
    from contextlib import closing
    from functools import partial
    import torch, triton, triton.language as tl
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from autotune.targets.triton import libdevice
    from autotune.targets.triton.compiling import MAX_THREADS, Compiler

    triton.runtime.driver.set_active(types.SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    ))

    @triton.jit
    def kernel(a, c, k, MODE: tl.constexpr):
        tl.static_assert(MODE != "refused")
        i, sums = tl.arange(0, 16), tl.zeros((16, 16), tl.float32)
        for start in range(k):
            tile = tl.load(a + start * 256 + i[:, None] * 16 + i[None, :])
            sums = tl.dot(tile, tile, sums)
        if MODE == "asks":
            sums += tl.extra.cuda.num_warps()
        if MODE == "plain":
            sums = tl.sin(sums) + tl.exp2(sums)
        tl.store(c + i, tl.sum(sums * 0.1, 0))

    def compile(mode, warps, stages):
        a = torch.empty(4, dtype=torch.float16)
        return kernel.run(a, a, 9, mode, num_warps=warps, num_stages=stages, grid=None, warmup=True)

    front_end, made = ASTSource.make_ir, []
    ASTSource.make_ir = lambda *arguments: made.append(1) or front_end(*arguments)
    link, linked = libdevice._stock_link, []
    libdevice._stock_link = lambda module, paths: linked.extend(paths) or link(module, paths)
    right = [("first", 1, 1), ("plain", 1, 1), ("plain", 2, 3), ("asks", 1, 1), ("asks", 2, 1)]
    with closing(Compiler(kernel)) as compiler:
        for config in (*right, ("refused", 1, 1)):
            compiler.submit(config, partial(compile, *config))
        for config in (*right, ("refused", 1, 1)):
            compiler.wait_for(config)
    ours = [compile(*config).asm["cubin"] for config in right]
    assert len(made) == 5, made
    assert [path[-3:] for path in linked] == [".bc", ".ll", ".ll"], linked
    try:
        compile("refused", 1, 1)
    except triton.CompilationError:
        print("refused")

    kernel.device_caches.clear()
    shutil.rmtree(os.environ["TRITON_CACHE_DIR"])
    assert ours == [compile(*config).asm["cubin"] for config in right]

    # As after Ctrl-C, these are cancelled. Triton 3.7 and 3.8 cache them as the loop does.
    with closing(Compiler(kernel)) as compiler:
        for config in (("refused", 2, stages) for stages in range(1, 2 * MAX_THREADS)):
            compiler.submit(config, partial(compile, *config))
            kernel.device_caches[0][0][config] = compiler._pending[config]
    assert len(kernel.device_caches[0][0]) == len(right)
"""


def test_threads_share_their_common_work_and_give_tritons_own_binaries(project, monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(project.path / "compiled"))
    program = project.write("program.py", PROGRAM)
    done = subprocess.run([sys.executable, program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "refused\n"), done.stderr
