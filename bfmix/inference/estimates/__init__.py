"""Posterior estimates: effects, means, individuals and contrasts, under one model or averaged over several."""
