"""Tables in, arrays to fit, results out; and generated data.

reader      `read_table(path)`, `read_text(text)`, `reading(Source)`  ->  `Table`
selection   `default_selection(table)`; `observe(table, selection)`  ->  `Observations`
results     `write_results(path, table, labels, probabilities)`
scenes      `generate(Scene)`  ->  `Sample`
examples    `EXAMPLES`, `load_example(title)`, `scene_example(Scene)`  ->  `Example`
table       `Table`, `Column`, `table_from_arrays(name, arrays)`

`reading`, `observing` and `writing_results` do the same work as generators, for jobs that
show progress and can be cancelled: see `engine.work`.
"""
