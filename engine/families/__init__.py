"""Families of distributions, from which mixtures are made.

  mixture     a mixture's parameters, for every family
  interface   `Family`, its optional capabilities, and the `Kernel` that fits it
  dataset     a table's rows, made ready for any family's kernel
  theory      a family's EM algorithm, as plain data
  registry    the families by name

Only a family's kernel may import Numba, and the family imports its kernel on first use.
"""
