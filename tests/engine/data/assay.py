"""One small table, which the tests of the readers save in many ways."""

import numpy as np

from engine.data.selection import default_selection, observe

ROWS = [
    ["S1", "1.25", "-0.5", "1200"],
    ["S2", "2.5", "1.5", "950"],
    ["S3", "3.75", "", "13400"],
    ["S4", "1.125", "-2.25", "30"],
    ["S5", "4.5", "0.25", "2100"],
]
HEADER = ["sample", "mass", "drift", "cells"]
VALUES = np.array([[float(cell or "nan") for cell in row[1:]] for row in ROWS])


def text(rows=ROWS, header=HEADER, separator=","):
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + rows)


def values(table):
    return observe(table, default_selection(table)).values
