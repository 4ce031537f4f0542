"""Run every benchmark, or those named: python -m tests.benchmarks [kernel ...]."""

import sys
from importlib import import_module
from pathlib import Path


def number(value):
    return f"{value:,.1f}".removesuffix(".0") if abs(value) >= 100 else f"{value:.3g}"


def row(figure):
    peer = ratio = ""
    if figure.peer_value is not None:
        peer = f"{figure.peer} {number(figure.peer_value)} {figure.unit}"
        ratio = f"{figure.peer_value / figure.value:.1f}x" if figure.unit in ("s", "ms") else ""
    ours = f"{number(figure.value)} {figure.unit}"
    return f"| {figure.name} | {ours} | {peer} | {ratio} | {figure.target} |"


if __name__ == "__main__":
    known = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
    for name in sys.argv[1:] or known:
        print(f"\n## {name}\n\n| Measured | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|")
        for figure in import_module(f"tests.benchmarks.bench_{name}").figures():
            print(row(figure), flush=True)
