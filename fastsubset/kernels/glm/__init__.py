"""The search for logistic and Poisson models."""
