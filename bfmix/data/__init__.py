"""Turns a data file or DataFrame into the typed rows that the models are fitted to.

Start at `load.load_dataset`. It takes a `recipe.Recipe`, which is what the spec asks of the data, and returns a
`dataset.Dataset`. The steps between are, in order:

1. Reading, which gives a `table.RawTable` of cells without types.
   request      which columns are needed
   read         tells the format, and joins the files of a glob
   sources      bytes from a file or standard input
   delimited    text files, which `records` splits into cells
   workbooks    Excel
   typed_files  SPSS, Stata, Parquet and .rds
   frames       DataFrames
   header       finds the header row and the columns in it
   sections     follows the headers of joined files, and skips the `extra_rows` that are not data
   file_names   takes columns from the name of each file
   wide         stacks a wide table into a long one
   derive       adds the previous row's value, or whether two columns agree
2. Typing.
   cell_reader  a column as numbers or as a factor, by the rules in `numbers` and `labels`
   level_labels the spec's `levels`
3. Choosing and checking the rows.
   selection    applies `filters` (the spec's `where`) and `exclusions`, and drops incomplete rows
   row_groups   groups rows by columns that may still lack values
   roster       who was in the data, and which step removed them
   grouping     nesting and aggregation
   checks       refuses data that cannot be analysed
   scrutiny     looks for faults that would go unnoticed: `repeats`, `missing_codes` and `dominance`

`steps` has the records of a recipe's steps, and `step_words` puts them into words. `limits` holds the largest sizes
that are accepted.

An *entry* is a value as a column stores it. Rows point to entries, so a value that repeats is parsed only once.
"""
