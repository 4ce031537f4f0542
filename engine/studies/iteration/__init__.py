"""Why and how fast EM converges, on a typed model or a Gaussian mixture alike.

algorithm    what the study asks of a problem, and a run's settings
model      a typed model as an algorithm
mixture    a fitted Gaussian mixture as an algorithm (imports Numba)
run        a run with its expected counts and accurate bits (a generator)
limit      the limit that accurate bits are measured from
guide      the closed form or rate to lay over the accurate bits
landscape  the lower bound, the cobweb's curve and likelihood contours
table      a run as text, and as CSV
verdict    a step, and why the run stopped, in words
"""
