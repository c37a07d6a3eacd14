"""What counts as rounding. This file needs no Numba, so the command's help can do without it."""

ROUNDING = 1e-13  # a column is uncertain by this share of its uncentred norm
# Residual norms tie within this share of the response's centred norm. A fit is perfect if its residual norm
# is within this share of the uncentred one, since the response's own values are no finer than that.
TIE = 100 * 2.0**-52
NO_SIGN = 64 * 2.0**-52  # a coefficient is zero within this share of the norm of them all, on unit columns
NO_SLOPE = 1e-9  # and in a likelihood's fit, if one standard deviation moves the linear predictor no more
