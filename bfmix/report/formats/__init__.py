"""The writers of a `Document`, one for each format. They know nothing of any one command.

`terminal`, `markdown` and `html` write the tables for people. `json_text` and `csv_text` write those for programs.
"""
