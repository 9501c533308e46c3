"""Records what a release answers and writes, for the tests in this folder to hold later ones to.

At each release:

1. Extend shell_script.py and python_script.py to use whatever is new. Keep what they do already,
   since the earlier releases' answers are checked by the same scenes.
2. Run `python tests/promises/record.py CHECKOUT`, where CHECKOUT holds the released code. That
   makes a folder here that is named after its version, with a copy of the last release's studies.
   To cover new keys of the study file, add them to that copy and record again.
3. Run the tests, which name any flag or parameter that no scene uses, and commit the folder.

Never edit an earlier release's folder. Its databases hold digests of the files beside them.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent


@contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def write_json(path, data):
    path.write_text(json.dumps(data, indent=1, sort_keys=True) + "\n")


def record(checkout):
    os.environ["PYTHONPATH"] = str(checkout)
    sys.path.insert(0, str(checkout))
    import autotune

    if not Path(autotune.__file__).is_relative_to(checkout):
        sys.exit(f"{checkout} holds no autotune")
    # The scripts come from this tree, and everything that they start comes from the checkout.
    sys.path.insert(0, str(HERE.parent.parent))
    from tests.promises import client, dumping, homes, scenes

    del sys.path[0]
    for name in homes.BUILD_VARIABLES:
        os.environ.pop(name, None)
    release = HERE / autotune.__version__
    if not release.exists():
        last = max(client.RELEASES, key=lambda path: [int(n) for n in path.name.split(".")])
        shutil.copytree(last, release)
    answers, databases = {}, {}
    for name in scenes.SCENES:
        with empty_folder():
            answers[name] = scenes.play(name, release)
    for name in dumping.DATABASES:
        with empty_folder():
            databases[name], dump = dumping.make(name, client.Client(release))
        (release / f"{name}.sql").write_text(dump)
    with empty_folder():
        (release / "tune_kernel.sql").write_text(dumping.make_by_call(client.Client(release)))
    write_json(release / "interface.json", answers)
    write_json(release / "databases.json", databases)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    record(parser.parse_args().checkout.resolve())
