"""Tables in, typed columns to fit, results out; and generated data.

reader      `read_table(path)`, `read_text(text)`, `reading(Source)`  ->  `Table`
several     `reading_several(sources)`  ->  one `Table` with a column of file names
selection   `default_selection(table)`; `observe(table, selection)`  ->  `Observations`
results     `write_results(path, table, labels, probabilities)`
scenes      `generate(Scene)`  ->  `Sample`
examples    `EXAMPLES`, `load_example(title)`, `scene_example(Scene)`  ->  `Example`
table       `Table`, `Column`, `table_from_arrays(name, arrays)`

Text (`delimited`) and `workbooks` are loaded as `sheets`. There `layout` finds the tables,
`assembly` gathers each, `column_types` describes its columns, and `candidates` picks one.
`cytometry` and `surveys` give a table directly. `roles` says what is fitted by default, and
`variables` reads each fitted column.

`reading`, `observing` and `writing_results` do the same work as generators, for jobs that
show progress and can be cancelled: see `engine.work`.
"""
