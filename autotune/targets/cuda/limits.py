"""Tells from a cubin alone that a launch cannot work, so that it is never sent to the device."""

import math

from autotune.model import Device, Status
from autotune.targets.backend import Rejection
from autotune.targets.cuda.cubin import CompiledKernel
from autotune.targets.cuda.launches import AXES, in_three
from autotune.targets.device.plans import Launch

MAX_GRID = (2**31 - 1, 65535, 65535)
REGISTER_UNIT = 8
"""A thread is given registers in multiples of this."""
FIRST_WITH_CLUSTERS = 90


def grid_and_block(launch: Launch) -> tuple[tuple[int, ...], tuple[int, ...]]:
    threads, block = in_three(launch.global_size), in_three(launch.local_size or (1,))
    return tuple(n // size for n, size in zip(threads, block, strict=True)), block


def require_fit(launch: Launch, kernel: CompiledKernel, device: Device) -> None:
    if why := _too_large(launch, kernel, device) or _bad_grid(launch, device):
        raise Rejection(Status.LAUNCH_FAILED, f"{launch.kernel} {why}")


def _too_large(launch: Launch, kernel: CompiledKernel, device: Device) -> str | None:
    limits, threads = device.limits, math.prod(grid_and_block(launch)[1])
    if kernel.max_threads and threads > kernel.max_threads:
        most = kernel.max_threads
        return f"has blocks of {threads:,} threads, but its __launch_bounds__ allow {most:,}"
    registers = _rounded_up(kernel.registers, REGISTER_UNIT) * _rounded_up(
        threads, int(limits["warp_size"])
    )
    if registers > (most := int(limits["max_registers_per_block"])):
        return (
            f"needs {registers:,} registers for {threads:,} threads of {kernel.registers} each, "
            f"but device.max_registers_per_block is {most:,}"
        )
    shared = kernel.shared_bytes + launch.geometry.shared_bytes
    if shared > (most := int(limits["max_shared_memory"])):
        return f"needs {shared:,} bytes of shared memory, but device.max_shared_memory is {most:,}"
    return None


def _bad_grid(launch: Launch, device: Device) -> str | None:
    grid, cluster = grid_and_block(launch)[0], launch.geometry.cluster
    if cluster and int(device.limits["compute_capability"]) < FIRST_WITH_CLUSTERS:
        return "is launched in clusters, which need compute capability 9.0"
    for axis, blocks, most, size in zip(AXES, grid, MAX_GRID, cluster or (1, 1, 1), strict=True):
        if blocks > most:
            return f"has {blocks:,} blocks along {axis}, but a grid has {most:,} at most"
        if blocks % size:
            return f"has {blocks:,} blocks along {axis}, which clusters of {size} do not divide"
    return None


def _rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit
