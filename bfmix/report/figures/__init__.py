"""The figures. Each command's module lists its `Figure`s, which are drawn only when an output asks for them.

- `run`, `sensitivity`, `sequential`, `batch`, `estimate` and `simulate`: the figures of each command.
- `observed`: plots of the data themselves, for `run`.
- `facets`: grids of panels over the cells of a simulation.
- `style`: the shared colours, sizes, labels and axes.
- `render`: draws a figure and returns the bytes of its file.
"""
