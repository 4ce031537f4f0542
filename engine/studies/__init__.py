"""Studies made of many fits: accuracy against n, and the comparison of starts."""
