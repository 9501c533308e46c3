"""A small recording of several problems, in which the best tile is the one nearest to n."""

import math
from itertools import product

TILES = (1, 2, 4, 8, 16, 32, 64)


def time_of(n, tile, unroll):
    return 1e-3 * n * (1 + 0.3 * abs(math.log2(tile / n))) * (1 + 0.1 * abs(unroll - 2))


def record(project, sizes=(2, 8, 32), tables="", status=lambda n, tile: "ok", unrolls=(1, 2)):
    rows = [
        f"{n},{tile},{unroll},{status(n, tile)},{time_of(n, tile, unroll)!r}"
        for n, tile, unroll in product(sizes, TILES, unrolls)
    ]
    project.write("shapes.csv", "\n".join(["n,tile,unroll,status,time_s", *rows]))
    project.write("study.toml", f'[replay]\nfile = "shapes.csv"\nproblem = ["n"]\n{tables}')


def tiles(result):
    """The tile that serves each problem."""
    problems = result.to_dict()["problems"]
    return {one["problem"]["n"]: one["config"] and one["config"]["tile"] for one in problems}


def dispatcher(result):
    module = {}
    exec(result.export(format="dispatch-python"), module)
    return module["choose"]
