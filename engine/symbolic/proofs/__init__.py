"""The checkers behind every "proved". Each takes the model as typed and a result found elsewhere,
and says True only if exact or interval arithmetic confirms it. False means "not confirmed".

`lines` and `information` check the working, and answer with how they confirmed it.
"""
