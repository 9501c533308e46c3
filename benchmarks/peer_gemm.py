"""The GEMM study as a Kernel Tuner user would write it. `benchmarks.throughput` runs this."""

import json
import sys
from importlib import metadata
from typing import Any

import numpy as np
from kernel_tuner import tune_kernel

PHASES = {"compile_time": "building", "verification_time": "checking", "benchmark_time": "timing"}


def backend(language: str) -> dict[str, Any]:
    if language == "cuda":
        return {"lang": "NVCUDA"}
    import pyopencl as cl

    kinds = [{d.type for d in platform.get_devices()} for platform in cl.get_platforms()]
    platform = max(range(len(kinds)), key=lambda index: cl.device_type.GPU in kinds[index])
    return {"lang": "OpenCL", "platform": platform}


def main() -> None:
    job = json.loads(sys.argv[1])
    n = job["n"]
    a, b = np.random.default_rng(0).standard_normal((2, n, n), dtype=np.float32)
    product = (a.astype(np.float64) @ b).astype(np.float32)
    results, _ = tune_kernel(
        "gemm",
        job["source"],
        (n, n),
        [np.zeros_like(a), a, b, np.int32(n)],
        job["parameters"],
        grid_div_x=["block_size_x", "TX"],
        grid_div_y=["block_size_y", "TY"],
        answer=[product, None, None, None],
        atol=1e-2,
        quiet=True,
        **backend(job["language"]),
    )
    timed = [result for result in results if isinstance(result.get("time"), float)]
    best = min(timed, key=lambda result: result["time"])
    report = {
        "version": metadata.version("kernel_tuner"),
        "parameters": job["parameters"],
        "best": {name: best[name] for name in job["parameters"]},
        "phases_s": {word: sum(r[key] for r in timed) / 1000 for key, word in PHASES.items()},
        "results": timed,
    }
    print(json.dumps(report, default=float))


if __name__ == "__main__":
    main()
