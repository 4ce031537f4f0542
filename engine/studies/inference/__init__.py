"""How far a table's groups can be trusted, and what follows from them, whatever the family.

analysis     what every method here starts from
shares       each group's share and the cut-offs between groups, with intervals
group_count  the table for each K, with the bootstrap likelihood-ratio test
likelihood_ratio
             the bootstrap test of K against K + 1
comparisons  the groups compared on columns that were not fitted (BCH)
samples      one model for several samples, with shares for each
stability    how well each group survives resampling
goodness     the data against the fit
tables       all of these as text, for the command and the window alike
sketches     and as pictures
"""
