"""The pulse search written with CuPy and cuFFT: the peer of the `pulse-search` study.

It is meant to be hard to beat with those tools. The chirps and the FFT plans are made beforehand,
the inverse FFT runs in place and unscaled, each step between two FFTs is one fused elementwise
kernel, and nothing waits for the host. It needs the study's folder on `sys.path`.
"""

import cupy as cp
import numpy as np
import pulses
from cupy.cuda import cufft
from numpy.typing import NDArray
from survey import BIN, CAPACITY, SINGLE_WIDTHS, STEPS_PER_BIN, Survey

_REPORT = f"""
#define REPORT(power, threshold, dispersion, period, start, width) \\
    if ((power) > (threshold)) {{ \\
        const unsigned entry = atomicAdd(&count[0], 1u); \\
        if (entry < {CAPACITY}) {{ \\
            places[4 * entry] = dispersion; places[4 * entry + 1] = period; \\
            places[4 * entry + 2] = start; places[4 * entry + 3] = width; \\
            powers[entry] = (power) / (threshold); \\
        }} \\
    }}
"""


class CupySearch:
    def __init__(self, survey: Survey, samples: NDArray[np.complex64], unroll: int) -> None:
        """`unroll` chunks go through cuFFT at a time; it must divide their number."""
        self._survey, self._unroll = survey, unroll
        length, dispersions = survey.length, survey.dispersions
        self._chunks = cp.lib.stride_tricks.as_strided(
            cp.asarray(samples), (survey.chunks, length), (8 * survey.kept, 8)
        )
        chirps = [survey.chirp(dispersion) / length for dispersion in range(dispersions)]
        self._chirps = cp.asarray(np.array(chirps, np.complex64))
        self._spectra = cp.empty((survey.chunks, length), cp.complex64)
        self._signal = cp.empty((unroll, dispersions, length), cp.complex64)
        self._forward = cufft.Plan1d(length, cufft.CUFFT_C2C, survey.chunks)
        self._inverse = cufft.Plan1d(length, cufft.CUFFT_C2C, unroll * dispersions)
        self._sums = {
            width: cp.empty((dispersions, survey.bins * BIN // width), cp.float32)
            for width in (8, 64, BIN)
        }
        self._profiles = cp.empty((dispersions, survey.periods, survey.phases), cp.float32)
        self._found = {
            "count": cp.zeros(1, cp.uint32),
            "places": cp.zeros((CAPACITY, 4), cp.uint32),
            "powers": cp.zeros(CAPACITY, cp.float32),
        }
        self._chirp = self._chirp_kernel()
        self._narrow = self._narrow_kernel()
        self._wider = {width: self._wider_kernel(width) for width in (8, 64)}
        self._fetch, self._compare = self._fold_kernels()

    def run(self) -> None:
        """Queues one search."""
        found, sums, signal = list(self._found.values()), self._sums, self._signal
        self._found["count"].fill(0)
        self._spectra[...] = self._chunks
        self._forward.fft(self._spectra, self._spectra, cufft.CUFFT_FORWARD)
        for first in range(0, self._survey.chunks, self._unroll):
            self._chirp(self._spectra[first:], self._chirps, signal, size=signal.size // 2)
            self._inverse.fft(signal, signal, cufft.CUFFT_INVERSE)
            eighths = signal.size // self._survey.length * self._survey.kept // 8
            self._narrow(signal, np.uint32(first), sums[8], *found, size=eighths)
        for width, kernel in self._wider.items():
            kernel(sums[width], sums[8 * width], *found, size=sums[8 * width].size)
        self._fetch(sums[BIN], self._profiles, size=self._profiles.size)
        self._compare(self._profiles, *found, size=self._profiles.size // 4)

    def results(self) -> pulses.Pulses:
        return pulses.from_buffers({name: array.get() for name, array in self._found.items()})

    def _chirp_kernel(self) -> cp.ElementwiseKernel:
        pairs, dispersions = self._survey.length // 2, self._survey.dispersions
        body = f"""
            const unsigned n = i;
            const float4 x = ((const float4 *)&spectra[0])[n / {pairs * dispersions} * {pairs}
                                                           + n % {pairs}];
            const float4 c = ((const float4 *)&chirps[0])[n % {pairs * dispersions}];
            ((float4 *)&signal[0])[n] = make_float4(x.x * c.x - x.y * c.y, x.x * c.y + x.y * c.x,
                                                    x.z * c.z - x.w * c.w, x.z * c.w + x.w * c.z);
        """
        inputs = "raw complex64 spectra, raw complex64 chirps"
        return cp.ElementwiseKernel(inputs, "raw complex64 signal", body, "chirp")

    def _narrow_kernel(self) -> cp.ElementwiseKernel:
        survey = self._survey
        body = f"""
            const unsigned n = i, transform = n / {survey.kept // 8};
            const unsigned eighth = n % {survey.kept // 8}, d = transform % {survey.dispersions};
            const unsigned at = (first + transform / {survey.dispersions}) * {survey.kept // 8}
                                + eighth;
            const float4 *from = (const float4 *)&signal[0]
                                 + (size_t)transform * {survey.length // 2} + 4 * eighth;
            float p[8];
            for (int j = 0; j < 4; j++) {{
                const float4 z = from[j];
                p[2 * j] = z.x * z.x + z.y * z.y;
                p[2 * j + 1] = z.z * z.z + z.w * z.w;
            }}
            {self._three_widths(1)}
            sums[(size_t)d * {survey.bins * BIN // 8} + at] = p[0];
        """
        return _reporting("narrow", "raw complex64 signal, uint32 first", body, "raw float32 sums")

    def _wider_kernel(self, width: int) -> cp.ElementwiseKernel:
        row = self._survey.bins * BIN // (8 * width)
        top = f"REPORT(p[0], {self._threshold(BIN)}, d, 0, at * {BIN}, {BIN})"
        body = f"""
            const unsigned n = i, d = n / {row}, at = n % {row};
            const float4 *from = (const float4 *)&narrower[0] + 2 * (size_t)n;
            const float4 a = from[0], b = from[1];
            float p[8] = {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
            {self._three_widths(width)}
            {top if 8 * width == BIN else ""}
            sums[n] = p[0];
        """
        return _reporting(f"wider{width}", "raw float32 narrower", body, "raw float32 sums")

    def _three_widths(self, width: int) -> str:
        """Searches the eight sums in `p` and their pairs, and leaves the total in p[0]."""
        lines = []
        for count, wide in ((8, width), (4, 2 * width), (2, 4 * width)):
            for j in range(count):
                start = f"at * {8 * width} + {j * wide}"
                lines.append(f"REPORT(p[{j}], {self._threshold(wide)}, d, 0, {start}, {wide})")
            lines += [f"p[{j}] = p[{2 * j}] + p[{2 * j + 1}];" for j in range(count // 2)]
        return "\n".join(lines)

    def _threshold(self, width: int) -> str:
        return f"{self._survey.single_thresholds[SINGLE_WIDTHS.index(width)]:.9e}f"

    def _fold_kernels(self) -> tuple[cp.ElementwiseKernel, cp.ElementwiseKernel]:
        survey = self._survey
        locate = f"""
            const unsigned d = n / {survey.periods * survey.phases}, phase = n % {survey.phases};
            const unsigned period = {survey.trial_periods[0]}
                                    + n / {survey.phases} % {survey.periods};
        """
        fetch = f"""
            const unsigned n = i; {locate}
            const float *from = &series[0] + d * {survey.bins} + phase;
            float sum = 0;
            for (unsigned t = 0; t < {survey.turns}; t++) sum += from[t * period / {STEPS_PER_BIN}];
            profiles[n] = sum;
        """
        compare = f"const unsigned n = 4 * i; {locate} float4 p = ((float4 *)&profiles[0])[i];"
        windows = [["p.x", "p.y", "p.z", "p.w"], ["p.x + p.y", "p.z + p.w"]]
        windows.append(["(p.x + p.y) + (p.z + p.w)"])
        for sums, threshold in zip(windows, survey.folded_thresholds, strict=True):
            width = 4 // len(sums)
            for j, power in enumerate(sums):
                compare += f"""
                    if (phase + {(j + 1) * width} <= period / {STEPS_PER_BIN})
                        REPORT({power}, {threshold:.9e}f, d, period, phase + {j * width}, {width})
                """
        return (
            cp.ElementwiseKernel("raw float32 series", "raw float32 profiles", fetch, "fetch"),
            _reporting("compare", "raw float32 profiles", compare),
        )


def _reporting(name: str, inputs: str, body: str, *outputs: str) -> cp.ElementwiseKernel:
    found = ", ".join([*outputs, "raw uint32 count, raw uint32 places, raw float32 powers"])
    return cp.ElementwiseKernel(inputs, found, body, name, preamble=_REPORT)
