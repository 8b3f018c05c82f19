"""`bfmix init`: a first spec for a data file.

Start at `command.draft_spec`. Each guess rests on the structure of the data first, and on names second. In order:

1. Reading.
   reading      reads every column, and settles the spec's `read`
   file_names   finds the participant and session in the names of a glob's files
   survey       a `Profile` of each column, and how two columns relate
   layout       recognises a wide file, whose column names `families` takes apart
2. Guessing, which `roles` puts together.
   units        the participants, items and clusters
   response     the measure, and whether it is binomial
   trials       the rows that are no trials, or practice, or errors
   predictors   the fixed factors and covariates, by the `relations` among the columns
   between      the factors between participants
   level_order  the evident order of a factor's levels
   terms        the model space
3. Writing.
   text         the commented YAML

`vocabulary` holds the words that hint at a role, and `examples` copies the worked examples.

A *unit* is a level of a random factor. A *doubt* is a choice that the data leave open, which the user is told of.
"""
