# Records leaps' answers in recorded.json. Run in this folder: Rscript record.R
suppressMessages({library(leaps); library(jsonlite)})
record <- function(package, item, formula, ...) {
  options <- list(...)
  data <- getExportedValue(package, item)
  arguments <- options
  names(arguments) <- sub("_", ".", names(arguments))
  if (!is.null(options$weights)) arguments$weights <- data[[options$weights]]
  s <- summary(do.call(regsubsets, c(list(as.formula(formula), data), arguments)))
  list(package = package, item = item, formula = formula, options = options,
       table = s[c("rss", "rsq", "adjr2", "cp", "bic")],
       terms = unname(apply(s$which[, -1], 1, function(held) I(sort(names(held)[held])), simplify = FALSE)))
}
cases <- list(
  record("datasets", "swiss", "Fertility ~ .", nvmax = 5, nbest = 3),
  record("datasets", "longley", "Employed ~ .", nvmax = 6),
  record("datasets", "attitude", "rating ~ .", nvmax = 6, weights = "advance"),
  record("MASS", "UScrime", "y ~ .", nvmax = 15, nbest = 2),
  record("MASS", "UScrime", "y ~ .", nvmax = 15, method = "forward"),
  record("MASS", "UScrime", "y ~ .", nvmax = 15, method = "backward"),
  record("MASS", "Boston", "log(medv) ~ (lstat + rm + nox + dis + crim + tax)^2 + factor(rad)", nvmax = 12),
  record("MASS", "Boston", "medv ~ .", nvmax = 13, method = "forward", nbest = 2)
)
writeLines(c("[", paste(sapply(cases, toJSON, auto_unbox = TRUE, digits = 12), collapse = ",\n"), "]"), "recorded.json")
