# Student's sleep data: the extra hours that ten patients slept under each of two drugs.
# This is the table `sleep` of R's datasets package. Its sources:
#   Cushny, A. R. and Peebles, A. R. (1905). The action of optical isomers: II hyoscines.
#     The Journal of Physiology, 32, 501-510.
#   Student (1908). The probable error of the mean. Biometrika, 6.
title: Two sleeping drugs
data: ../sample_data/sleep.csv

response: extra     # hours of sleep gained
factors: [group]    # the drug; despite the name, every patient took both
random: [ID]        # the patient

# With one night's value for each patient and drug, a slope group:ID cannot be told from the residual.
models:
  same: ID
  different: ID + group
