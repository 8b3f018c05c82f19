"""The paragraphs of methods and results that an author can paste into a paper.

- `write_up`: those of `run`. Start here. `sensitivity`, `estimate` and `simulate` have those of the other commands.
- `methods`: the design, the priors and the computation.
- `sample`: who and what was analysed, and what was left out.
- `terms`, `contrasts` and `models`: the sentences on each kind of hypothesis.
- `verdicts`: whether a Bayes factor is called evidence for, evidence against or inconclusive.
- `sizes`: an effect's direction, size and interval.
- `cautions`: the warnings that a reader needs.
- `term_phrases`: how a sentence names a term, or a set of terms that always enter together.
- `phrases`: numbers and lists in print.
"""
