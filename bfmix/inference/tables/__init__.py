"""Each column of each table, described once.

A description gives a column's quantity and heading, and the columns that hold its error and its bound. From the
quantity follow how people see it (`report/columns.py`), its JSON Schema (`report/schema.py`) and its tolerance in
`verify` (`verification/allowances.py`). To add a column, calculate it and add a `Field` here.

- `description`: the classes `Quantity`, `Field` and `Record`. Start here.
- `evidence`: the models, inclusion, comparisons and decisions of one analysis, and the classical statistics.
- `plans`: what is known before fitting, as `check` and `lock` show it.
- `series`: the tables of many analyses, from `sensitivity`, `sequential` and `batch`.
- `estimates`: the tables of `estimate`.
- `simulation`: the tables of `simulate`.
"""
