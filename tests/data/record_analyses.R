# Writes analyses.json: R's model matrices of splines, intervals, contrasts and dates, for the data and for new rows.
# Run in this folder: Rscript record_analyses.R. A matrix is recorded as in record_formulas.R.
library(jsonlite)
library(splines)
set.seed(2)
draw <- function(n, reach) data.frame(
  y = round(rnorm(n), 2), a = round(reach * rnorm(n), 2), b = round(runif(n, 1, 99)), z = pmax(0, round(reach * rnorm(n), 1)),
  k = rep_len(c(3, 1, 2), n), g = sample(rep_len(c("u", "v", "w", "x"), n)), h = sample(rep_len(c("no", "yes"), n)),
  day = format(as.Date("1969-06-01") + sample(900 * reach, n)), end = format(as.Date("2021-01-01") + sample(900, n)),
  time = format(as.POSIXct("2020-03-01", "UTC") + sample(1e7, n)))
typed <- function(d) transform(d, g = factor(g), h = factor(h), day = as.Date(day), end = as.Date(end), time = as.POSIXct(time, "UTC"))
raw <- list(train = draw(50, 1), new = draw(12, 3))
raw$train$a[c(4, 30)] <- NA
raw$train$day[7] <- NA
right <- c(
  sprintf("ns(a, %d)", 1:5), sprintf("bs(a, df = %d)", 3:6), "ns(a)", "bs(a)", "ns(b, df = 12)", "0 + ns(a, 2, intercept = TRUE)",
  "0 + ns(a, 3, intercept = TRUE)", "0 + ns(a, 6, intercept = TRUE)", "0 + bs(a, 5, intercept = TRUE)", "ns(a, knots = c(0.5, -1))", "ns(a, knots = 0)",
  "ns(b, 4, Boundary.knots = c(10, 80))", "ns(b, knots = c(30, 60), Boundary.knots = c(0, 100))", "bs(b, 5, Boundary.knots = c(10, 80))",
  "bs(a, degree = 1, knots = c(-1, 0))", "bs(a, 4, degree = 2)", "bs(a, 7, degree = 5)", "bs(b, knots = c(50, 50))", "ns(z, 4)", "bs(z, 6)", "bs(-z, 6)",
  "ns(b, knots = quantile(b, c(0.2, 0.7)))", "ns(log(b), 3) * h", "ns(a, 2):ns(b, 2)",
  "cut(b, c(0, 30, 60, 100))", "cut(a, c(-Inf, 0, Inf)) * b", "cut(b, seq(0, 100, 25), right = FALSE)",
  "cut(b, c(0, 30, 60, 100), labels = c('low', 'mid', 'high'), ordered_result = TRUE)",
  "C(g, contr.sum)", "C(g, sum) * C(h, sum)", "C(g, contr = contr.sum):a + a", "0 + C(g, contr.sum) + C(h, contr.sum)", "C(g, contr.helmert) * b",
  "C(g, 'contr.sum')", "C(g, contr.poly)", "C(ordered(k), contr.treatment)", "C(factor(k), contr.sum)", "0 + C(factor(k - 1), sum)", "C(relevel(g, 'w'), contr.sum)",
  "C(cut(b, c(0, 30, 60, 100)), helmert)",
  "day", "as.numeric(day) * h", "time", "as.numeric(time)", "as.numeric(end - day)", "ns(day, 3)", "poly(as.numeric(end), 2)", "I(as.numeric(day) %% 7)")

fingerprint <- function(x) I(signif(as.vector(crossprod(x, sin(seq_len(nrow(x))))), 12))
record <- function(text) {
  frame <- model.frame(as.formula(text), typed(raw$train))
  x <- model.matrix(terms(frame), frame)
  keep <- attr(x, "assign") > 0
  new <- model.frame(terms(frame), typed(raw$new), xlev = .getXlevels(terms(frame), frame))
  later <- model.matrix(terms(frame), new, attr(x, "contrasts"))
  list(formula = text, n = nrow(x), columns = I(colnames(x)[keep]), assign = I(attr(x, "assign")[keep]),
       x = fingerprint(x[, keep, drop = FALSE]), new = fingerprint(later[, keep, drop = FALSE]))
}
line <- function(x) toJSON(x, auto_unbox = TRUE, digits = NA, na = "null", dataframe = "columns")
cases <- suppressWarnings(sapply(paste("y ~", right), function(text) line(record(text))))
writeLines(c(sprintf('{"train": %s,\n"new": %s,\n"cases": [', line(raw$train), line(raw$new)), paste(cases, collapse = ",\n"), "]}"), "analyses.json")
