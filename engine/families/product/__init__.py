"""Families whose components are products of independent parts, each over some of the columns.

part        what a part supplies
family      the `Family` that any choice of parts makes
kernel      its `Kernel` and `Run`
sockets     the compiled functions of a part
compiled    the pass over the rows, and the EM loop, for any parts
background  the uniform component that is no group
"""
