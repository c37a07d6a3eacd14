"""The branch and bound. docs/algorithm.md describes it; `tree` is the place to start reading."""
