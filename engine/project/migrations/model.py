"""Until version 3, the categories of a model were all of one sample."""

FROM_2 = {"derivation.CategorySpec": lambda old: old | {"sample": ""}}
