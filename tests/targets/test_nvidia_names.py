"""Without a card, this is what shows that NVIDIA's packages have all that the code calls."""

import re
from functools import reduce
from pathlib import Path

import pytest

from autotune import targets


@pytest.mark.parametrize(
    ("package", "alias", "files"),
    [("cuda.bindings.driver", "driver", "cuda/*.py"), ("pynvml", "nvml", "sensors.py")],
)
def test_each_name_exists_in_the_installed_version(package, alias, files):
    module = pytest.importorskip(package)
    code = "".join(file.read_text() for file in Path(targets.__file__).parent.glob(files))
    used = set(re.findall(rf"(?<![\w.]){alias}\.((?:cu|CU|nvml|NVML)\w+(?:\.CU_\w+)?)", code))
    found = {
        name: reduce(lambda o, n: getattr(o, n, None), name.split("."), module) for name in used
    }
    assert len(used) > 10
    assert [name for name in used if found[name] is None] == []
