"""The EM algorithm, apart from any model.

problem       what it runs on
loop          any number of runs at once, by plain steps or SQUAREM
driver        a single run, with every step recorded
limit         Newton's method on the EM map, and runs taken all the way
information   standard errors
stopping      the stopping rule, shared with compiled loops and exported scripts
acceleration  what the loops share of SQUAREM
"""
