"""`bfmix estimate`: after the test, how much, which way and for whom.

`command` reads the inputs and holds the result. The estimates themselves come from `inference.estimates`.
"""
