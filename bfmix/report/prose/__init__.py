"""The paragraphs of methods and results that an author can paste into a paper.

- `write_up`: the results, and the entry points. Start here.
- `methods`: the design, the priors and the computation.
- `term_phrases`: how a sentence names a term, or a set of terms that always enter together.
"""
