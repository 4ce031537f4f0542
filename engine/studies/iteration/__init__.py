"""Why and how fast EM converges, on a typed model or a fitted table alike.

algorithm  what the study asks of a subject, and a run's settings
model      a typed model's algorithm
mixture    a fitted table's algorithm, for any family
origins    where a run on a fitted table begins
run        a run with its expected counts and accurate bits (a generator)
limit      the limit that accurate bits are measured from
guide      the closed form or rate to lay over the accurate bits
landscape  the lower bound, the cobweb's curve and likelihood contours
table      a run as text, and as CSV
verdict    a step, and why the run stopped, in words
"""
