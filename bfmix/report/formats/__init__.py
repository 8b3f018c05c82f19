"""The writers of a `Document`, one for each format. They know nothing of any one command.

`terminal`, `markdown`, `html` and `word` (with `word_tables`) write for people. `outline` has the order of a report
with figures, and `layout` fits a table to a screen or a page. `json_text` and `csv_text` write for programs.
"""
