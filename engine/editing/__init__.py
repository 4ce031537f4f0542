"""Clustering that a person watches and edits. Each step makes a new `Document`: undo is a swap.

document     a table with its search, its fit and the groups' names and colours
run_history  one EM run, frame by frame: the start forming, then E and M steps
tasks        opening, searching and running EM, as generators of documents
groups       adding, removing, locking, joining, splitting, ordering and naming groups
gestures     a drag, with the fit following it
dragging     from a drag in a picture to a change in the table's columns
points       the user's table, with rows painted, erased and moved
results      the labelled rows and the parameters, written out
"""
