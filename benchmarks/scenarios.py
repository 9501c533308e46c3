"""Studies whose true times are known, run by the real tuner with its default settings.

Configuration 0 is the baseline. A run takes its true time, times e to the power of its noise.
"""

import json
import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scipy.stats import trim_mean

from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.api.running import run_study
from autotune.model import Request
from autotune.report.findings import Findings
from benchmarks.noises import Noise
from benchmarks.simulation import Machine

RECORDED_RUNS = 1000


@dataclass(frozen=True)
class Scenario:
    target: Literal["program", "kernel", "replay"] = "program"
    noise: float = 0.01
    baseline_noise: float | None = None
    offset: float = 0.0
    """The spread of the offset that each configuration gets in each process."""
    leads: Sequence[float] = ()
    """How far some challengers are ahead of the rest, which are all equal."""
    configurations: int = 8
    run_s: float = 0.02
    time: str | None = None

    def true_times(self, rng: random.Random) -> list[float]:
        times = [self.run_s] * self.configurations
        ahead = rng.sample(range(1, self.configurations), len(self.leads))
        for k, lead in zip(ahead, self.leads, strict=True):
            times[k] *= 1 - lead
        return times

    def tune(self, times: Sequence[float], noise: Noise, rng: random.Random, db: Path) -> Findings:
        def draw(k: int) -> float:
            scale = self.baseline_noise if k == 0 and self.baseline_noise else self.noise
            return times[k] * math.exp(min(scale * noise(), 3))

        seed = rng.randrange(2**31)
        if self.target == "replay":
            return self._replay(times, draw, seed, db)
        offsets: dict[tuple[int, int], float] = defaultdict(lambda: rng.gauss(0, self.offset))

        def program(request: Request) -> float:
            k = int(request.config["k"])
            return draw(k) * math.exp(offsets[machine.process, k])

        machine = Machine(program, kernel=self.target == "kernel")
        study = {"parameters": {"k": list(range(self.configurations))}, "baseline": {"k": 0}}
        strategy = "auto" if self.configurations == 8 else "exhaustive"
        return machine.tune(db, study, strategy, seed=seed, time=self.time)

    def _replay(
        self, true_times: Sequence[float], draw: Callable[[int], float], seed: int, db: Path
    ) -> Findings:
        cache = {}
        for k in range(self.configurations):
            drawn = [draw(k) for _ in range(RECORDED_RUNS)]
            # A replay's truth is its recording, which chance would leave beside the true time.
            center = math.exp(trim_mean(list(map(math.log, drawn)), 0.15))
            times = [1e3 * seconds * true_times[k] / center for seconds in drawn]
            cache[str(k)] = {"k": k, "time": sum(times) / len(times), "times": times}
        recording = {"device_name": "simulated", "tune_params_keys": ["k"], "cache": cache}
        db.with_name("cache.json").write_text(json.dumps(recording))
        db.with_name("study.toml").write_text('[baseline]\nk = 0\n[replay]\nfile = "cache.json"')
        study = load_study(db.with_name("study.toml"), db)
        return run_study(study, Options(seed=seed, time=self.time))


SCENARIOS = {
    "equal": Scenario(),
    "noisy baseline": Scenario(noise=0.003, baseline_noise=0.03),
    "noisy baseline, replayed": Scenario("replay", noise=0.003, baseline_noise=0.03),
    "process offsets": Scenario("kernel", noise=0.003, offset=0.01),
    "two equal leaders": Scenario(leads=(0.05, 0.05)),
    "2% lead": Scenario(leads=(0.02,)),
    "2% lead, 1 s": Scenario(leads=(0.02,), run_s=1.0),
    "2% lead, 1 s, replayed": Scenario("replay", leads=(0.02,), run_s=1.0),
    "10% lead, 25% noise": Scenario(noise=0.25, leads=(0.1,), time="5m"),
    "10% lead, 25% noise, replayed": Scenario("replay", noise=0.25, leads=(0.1,), time="5m"),
    "threefold gain, 15% noise": Scenario(noise=0.15, leads=(2 / 3,)),
    "close runner-up": Scenario(
        "kernel", noise=0.003, leads=(0.1, 0.0985), configurations=60, run_s=0.1, time="60s"
    ),
}
