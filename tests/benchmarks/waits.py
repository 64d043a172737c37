"""Time each feature in waits.toml, cold and warm, at its usual size and at ten times that.

Usage: python tests/benchmarks/waits.py [REGEX] [--folder DIR]

Cold is the first call of a new process, with nothing compiled and with whatever it has to import.
Warm is the next call or, for the command, the next process.
`--folder` keeps the inputs for another run.
"""

import argparse
import os
import pickle
import re
import shlex
import subprocess
import sys
import tempfile
import time
import tomllib
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import corpora, dialectometry
from inputs.studies import curves_of, trials, write_files

import quantling as ql

JOBS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
NAMES = {"ql": ql, "np": np, "pd": pd, "import_module": import_module, "corpora": corpora}
NAMES |= {f.__name__: f for f in (curves_of, trials, write_files)} | {
    "dialectometry": dialectometry
}
TIMEOUT = 150


def draw(axes):
    np.ravel(axes)[0].figure.savefig("plot.png")


def scope(code, times):
    """Return the names that some code uses, making any input that is not yet in the folder."""
    names = NAMES | {"times": times, "draw": draw, "rng": np.random.default_rng(2027)}
    for name in JOBS["inputs"].keys() & set(compile(code, "", "eval").co_names):
        if not (path := Path(f"{name}.pickle")).exists():
            own = JOBS["inputs"][name]
            path.write_bytes(pickle.dumps(eval(own, scope(own, times))))
        names[name] = pickle.loads(path.read_bytes())
    return names


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def timed(kind, code, times):
    """Return the cold and the warm time."""
    scope(code if kind == "library" else "files, sites", times)
    with tempfile.TemporaryDirectory() as cache:
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": cache}, "timeout": TIMEOUT}

        def run(*arguments):
            command = [sys.executable, *arguments]
            return subprocess.run(command, capture_output=True, check=True, text=True, **options)

        if kind == "library":
            return list(map(float, run(__file__, "--child", code, str(times)).stdout.split()[-2:]))
        return [seconds(lambda: run("-m", "quantling", *shlex.split(code))) for _ in range(2)]


def main():
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--child"]:
        names = scope(code := sys.argv[2], int(sys.argv[3]))
        print(*(seconds(lambda: eval(code, names)) for _ in range(2)))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--folder", type=Path)
    args = parser.parse_args()
    print(f"{'':34}    cold    warm  cold, 10x  warm, 10x")
    with tempfile.TemporaryDirectory() as temporary:
        root = (args.folder or Path(temporary)).resolve()
        jobs = [(kind, *job) for kind in ("library", "command") for job in JOBS[kind].items()]
        for kind, name, code in (job for job in jobs if re.search(args.pattern, job[1])):
            print(f"{name:34}", end="")
            for times in (1, 10):
                os.makedirs(root / str(times), exist_ok=True)
                os.chdir(root / str(times))
                try:
                    print(*(f"{x:8.2f}" for x in timed(kind, code, times)), end=" ", sep="")
                except (subprocess.SubprocessError, ql.QuantlingError) as error:
                    print(
                        f" {str(getattr(error, 'stderr', None) or error).strip()[-150:]!r}", end=""
                    )
            print(flush=True)
        os.chdir(Path.home())


if __name__ == "__main__":
    main()
