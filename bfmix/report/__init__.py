"""From a result to what people and programs read.

A result becomes one `Document` of facts, tables, figures and prose, and each format writes that document out.

- `document`: the classes `Document`, `Table`, `Column` and `Figure`. Start here.
- `documents`: builds the document of each command. `provenance`, `rows`, `plan`, `term_labels` and
  `contrast_notes` hold what they share.
- `columns`: turns the descriptions in `inference/tables` into the columns that people see.
- `kinds`: how each kind of value is written.
- `formats`, `figures` and `prose`: the outputs themselves.
- `shapes` and `schema`: the shape of each command's JSON, and the JSON Schema that is generated from it.
- `output` and `folders`: which outputs go where. `api` has `show`, `save` and `to_json` for Python.
- `progress`, `durations`: the progress bar or its lines in a log, and times in words.
- `simulation_axes` and `simulated_data`: the labels of a simulation's cells, and its data sets as files.
"""
