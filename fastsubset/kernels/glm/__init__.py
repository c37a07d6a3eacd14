"""The search for logistic and Poisson models. docs/glm-search.md explains it."""
