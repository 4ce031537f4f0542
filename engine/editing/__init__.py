"""Clustering that a person watches and steers. Each step makes a new `Document`: undo is a swap.

document    a table with its search, its fit and what was found out about it
film        one EM run, frame by frame: the start forming, then E and M steps
tasks       opening, searching and running EM, as generators of documents
components  moving, reshaping, adding and removing components
points      painting, erasing and moving rows, and the table that results
results     the labelled rows and the parameters, written out
gestures    a drag, with the fit following it
"""
