# Yields of peas with and without nitrogen (N), phosphate (P) and potassium (K), in six blocks of four plots.
# This is the table `npk` of R's datasets package. Its source is an M.Sc. exercise sheet of Imperial College, London:
#   Venables, W. N. and Ripley, B. D. (2002). Modern Applied Statistics with S, 4th edition. Springer.
title: Fertilisers and the yield of peas
data: ../sample_data/npk.csv

response: yield       # pounds a plot
factors: [N, P, K]    # coded 0 and 1; declaring them here makes them factors
random: [block]

# The design confounds N:P:K with the blocks, so it is left out.
space:
  full: block + (N + P + K)^2
  rule: marginal
