"""The branch and bound with a ridge, for very many columns."""
