"""The figures. Each command's module lists its `Figure`s, which are drawn only when an output asks for them.

- `run`, `sensitivity`, `sequential`, `batch`, `estimate` and `simulate`: the figures of each command.
- `terms`: the interaction plot of each tested term, for `run` and `estimate`.
- `observed`: plots of the data themselves, for `run`.
- `facets`: grids of panels over the cells of a simulation.
- `style`: the shared colours, sizes and axes.
- `labels`: how names are folded into lines.
- `render`: draws a figure and returns the bytes of its file.
"""
