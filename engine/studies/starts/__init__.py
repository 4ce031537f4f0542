"""Which start is best? Chen's study of EM's starts, on generated scenes or on a user's table.

records      the methods, and what a trial and a study hold
cases        the rows of a trial, and the reference they are judged by
trials       `studying(design)` and `sweeping(design, cause)`, both generators
replay       one trial again, step by step
statistics   successes, intervals and paired tests
tables       the same in words and tables, for the terminal, the window and the report
export       every trial as a CSV
paper        what the paper reports
"""
