"""What the commands share, and the only layer that talks to the engine.

Start at `analysis.analyse`, which takes a plan and its rows to the tables of `bfmix run`.

What every command has
    inputs           the spec with its overrides, and the data
    watcher          progress and warnings while a command works
    result, status   the base of every result, and how it ended
    tables/          each column of each table, described once

From rows to Bayes factors
    fitting          chooses the engine, and gets each model's evidence from it
    hypotheses       the sets of models that a plan weighs against each other
    weighing         the Bayes factors between such sets, with their errors
    contrasts/       weighted sums of means or slopes, each tested against 0
    decisions        preregistered rules, and refits until their outcomes are certain
    summary          the tables of one analysis
    scale_grid       the same over a grid of prior scales
    planned          the tables that need no data

Beside the Bayes factors
    estimates/       posterior effects, means and contrasts
    descriptives     who was analysed, and the mean and SD of each cell
    effect_signs     which way each effect goes
    classical        F tests, AIC and BIC
    audit            terms that the data cannot tell apart
    identification   terms that the design cannot identify
    scale_conflict   scales that overrule the data
    running_time     how long `run` will take, and why

Small tools
    levels           the levels that a spec names, found in the data
    samples          a sample as it grew, with the exclusions applied at each size
    row_tables       what the exclusions removed
    subset           some of the rows, as a dataset
    journal          finished work, kept so that a long job can resume
    pointer          how a result names its data
"""
