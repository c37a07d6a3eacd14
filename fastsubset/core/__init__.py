"""The numerical core. It knows arrays only: no labels, formulas or frames."""
