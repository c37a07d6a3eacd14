"""The provably best subsets of predictors for a linear regression."""
