# Writes functions.json: R's value of every formula function on awkward input. Run in this folder: Rscript record_functions.R
# Numbers are written with 17 digits, which give back the same double.
library(jsonlite)
library(splines)
awkward <- c(NA, 0, -0, 1, -1, 2, -2, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 0.3, 0.1 + 0.2, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 1.005,
             2.675, -1.115, 0.285, 1234.5678, 15, 25, 150, 250, -350, 8, 27, 125, 243, 2^29, 2^-20, 10^(1:6), 1e15, 1e22, 1e-3, 1e-5,
             2^52 + 1, 123456789012.345, 0.49999999999999994, pi, pi / 2, 709, 710, 1e300, -1e300, 1e-300, Inf, -Inf)
few <- c(NA, 0, -0, 1, -1, 2, -2, 3, 10, 0.5, -2.5, 0.1, 0.3, 0.1 + 0.2, 1000, 1e15, 1e300, Inf, -Inf)
set.seed(1)
tables <- list(
  one = data.frame(x = awkward),
  two = expand.grid(x = few, z = few),
  halves = data.frame(x = (sample(1e5, 150) * 10 + 5) / 10^rep(2:4, 50), z = rep(1:3, 50)),
  mixed = expand.grid(g = c("a", "B", "1", "TRUE", "it's", NA), l = c(TRUE, FALSE, NA), k = c(1, -0, 2.5, NA), stringsAsFactors = FALSE),
  finite = data.frame(x = c(-2.5, -0, 0, 0.5, 1, 1, 8, 1000, 1e6, 0.1), m = c(NA, 3, -1, 0.5, 0.5, NA, 1e15, 2, 2, 7)))
tables$mixed$h <- rev(tables$mixed$g[c(2:72, 1)])

unary <- c("abs", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sign", "floor", "ceiling", "trunc", "round", "sin", "cos",
           "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "I", "offset", "as.numeric")
binary <- c("+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|")
cases <- list(
  one = c(sprintf("%s(x)", unary), sprintf("round(x, %s)", c(-400, -2, -1, 1, 2, 3, 0.5, 1.6, 5, 15, 400, NA)),
    sprintf("log(x, %s)", c(2, 3, 10, 0.5)), "floor(log(x, 10))", "ceiling(log(x, base = 2))", "floor(log10(x))", "round(digits = 1, x)",
    "-x", "+x", "!x", "(x)", "x**2", "x^3", "x^-1", "x^0.5", "x^(1/3)", "-x^2", "2^-x", "2^x^0.5", "-x %% 3", "x %% 0.1", "x %/% 0.1", "x %% 1",
    "2 * x %/% 3", "!x > 1", "2 * (!x)", "!x + 1", "x & !x == 1", "x > 1 | x < 0 & x > -2", "10^x == 100", "x - 1 - 1", "x / 2 / 2", "x * pi", "x < Inf",
    "x %in% c(0.3, -0, 2^3, -1, 1e15)", "x %in% c(1, NA)", "x %in% 1", "x %in% c(c(1, 2), TRUE)", "!x %in% c('1', '2.5')", "pmax(x, 0, -x)",
    "ifelse(x > 0, x, NA)", "ifelse(x, 1, 2)", "ifelse(x > 1, TRUE, FALSE)", "ifelse(x > 1, 'b', ifelse(x < 0, 'a', 'c'))", "1 < x < 3"),
  two = c(sprintf("x %s z", binary), "pmax(x, z)", "pmin(x, z)", "log(x, z)", "ifelse(x > 0, x, z)"),
  halves = c("round(x, z)", "round(-x, z)", "round(x * 1000, z - 4)"),
  mixed = c("g == 'a'", "'B' != g", "g == h", "g != h", "g == 1", "g == k", "g == l", "l == g", "g == TRUE", "g == NA", "g == \"it's\"", "g == 'absent'",
    "l == k", "l == TRUE", "l > k", "l & k", "l | k", "l & NA", "!l", "-l", "l + l", "l * k", "k^l", "sqrt(l)", "as.numeric(l)", "pmax(l, k)",
    "g %in% c('a', 'B')", "g %in% c('a', NA)", "g %in% 1", "g %in% 'absent'", "l %in% 1", "l %in% TRUE", "l %in% 'TRUE'", "k %in% FALSE",
    "factor(k) %in% c(0, 2.5)", "factor(k) == 0", "ifelse(l, g, 'other')", "ifelse(l, g, h)", "ifelse(l, 'a', NA)", "ifelse(l, k, 'none')",
    "ifelse(l, k > 0, NA)", "ifelse(k, l, 2)", "ifelse(l, 'a', 'a')", "I(g)",
    "factor(k)", "factor(l)", "as.factor(k > 0)", "C(factor(k))", "factor(g, levels = c('a', 'B'))", "factor(g, levels = 'TRUE')",
    "factor(k, c(2.5, 0, NA))", "factor(k, ordered = TRUE)", "ordered(k)", "as.ordered(l)", "factor(ordered(k))", "relevel(factor(k), 2)",
    "relevel(factor(k), ref = '2.5')", "relevel(ordered(k), 2)", "relevel(factor(k), 'absent')",
    "!g", "-g", "g + 1", "g & l", "log(g)", "round(g)", "k + 'a'", "log(k, 'a')", "sqrt(k, 2)"),
  finite = c(sprintf("x - %s(x)", c("mean", "median", "sd", "min", "max")), sprintf("m - %s(m, na.rm = TRUE)", c("mean", "median", "sd", "min", "max")),
    "x == max(x)", "scale(x)", "scale(m)", "scale(m, FALSE)", "scale(x, scale = FALSE)", "scale(x, 1, 2)", "scale(x, 1)", "scale(x, 0, 0)",
    "scale(x, median(x), sd(x))", "poly(x, 1)", "poly(x %% 7, 3)", "poly(m, 3, raw = TRUE)", "poly(x, 9)", "poly(x, 0)",
    "x - quantile(x, 0.3)", "cut(x, range(x))", "cut(m, quantile(m, na.rm = TRUE), include.lowest = TRUE)", "cut(x, 3)", "cut(m, 4, right = FALSE)",
    "cut(0 * x, 2)", "cut(0 * x - 5, 3)", "cut(x, 1)", "cut(x, seq(-3, 9, 1.5))", "cut(x, seq(1, -3))", "cut(x, seq(0, 1, length.out = 4))",
    "cut(x, seq(from = 0, by = 0.1, to = 1))", "cut(x, seq(0, 1, -1))", "cut(x, c(0, 1, 1))", "cut(x, c(0, 1, 8), c('a', 'b', 'c'))",
    "ns(x, 1)", "bs(m, degree = 1)", "ns(0 * x, 2)", "ns(x, knots = 2e6)", "bs(x, 3, degree = 0)", "ns(x, 2.5)"))
cases$one <- c(cases$one, sprintf("cut(x, %s)", c("c(-Inf, 0, 1e5, Inf)", "c(1000, 0, Inf)", "c(-1, 1, 2), include.lowest = TRUE",
  "c(-Inf, 1, Inf), right = FALSE, include.lowest = TRUE", "c(0, 1, 1.005, 1234.5678)", "c(0, 1234.5678, 1e6), dig.lab = 7", "c(1, 1 + 1e-14, 1 + 2e-14, 9)",
  "c(0, 1, 10), labels = FALSE", "c(-9, 0, 1, 10), c('out', 'in', 'out')", "c(0, 1, 10), ordered_result = TRUE")))

digits <- function(x) I(ifelse(is.na(x), "nan", sprintf("%.17g", x)))
record <- function(text, table) {
  value <- tryCatch(suppressWarnings(eval(str2lang(text), tables[[table]])), error = function(e) NULL)
  if (is.null(value)) return(list(table = table, text = text, kind = "error"))
  kind <- if (is.ordered(value)) "ordered" else if (is.factor(value)) "factor" else mode(value)
  list(table = table, text = text, kind = kind, levels = I(as.character(levels(value))),
       value = if (kind == "numeric") paste(digits(as.numeric(value)), collapse = " ") else I(as.character(value)))
}
line <- function(x) toJSON(x, auto_unbox = TRUE, na = "null")
columns <- lapply(tables, lapply, function(x) if (is.numeric(x)) paste(digits(as.numeric(x)), collapse = " ") else x)
lines <- unlist(lapply(names(cases), function(table) sapply(cases[[table]], function(text) line(record(text, table)))))
writeLines(c(sprintf('{"tables": %s,\n"cases": [', line(columns)), paste(lines, collapse = ",\n"), "]}"), "functions.json")
