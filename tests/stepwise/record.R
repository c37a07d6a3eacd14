# Writes random.csv and random.json: R's lm, anova, drop1, add1 and step on random formulas, and
# public.json: its step on public data sets. The files that end in _glm hold the same for glm.
# Run in this folder: Rscript record.R
library(jsonlite)
set.seed(1)
save_cases <- function(cases, path) {
  cases <- lapply(cases, function(case) case[names(case) != "family" | lengths(case)])
  writeLines(c("[", paste(sapply(cases, toJSON, auto_unbox = TRUE, digits = I(9), na = "null", null = "null"), collapse = ",\n"), "]"), path)
}
labels_of <- function(m) attr(terms(m), "term.labels")
fit <- function(formula, weights = NULL, family = NULL) {
  fitter <- if (is.null(family)) quote(lm()) else bquote(glm(family = .(family), epsilon = 1e-9, maxit = 100))
  eval(as.call(c(as.list(fitter), formula = as.formula(formula, globalenv()), data = quote(d), weights = if (!is.null(weights)) as.name(weights))), globalenv())
}
total <- function(m) if (inherits(m, "glm")) c(deviance = "Deviance") else c(rss = "RSS")
path_of <- function(s) list(step = I(as.character(s$anova$Step)), df_resid = I(s$anova[[4]]), rss = I(s$anova[[5]]), value = I(s$anova[[6]]), terms = I(labels_of(s)))

n <- 70
d <- data.frame(a = rnorm(n), b = rnorm(n), c = rexp(n), f = sample(c("p", "q", "r"), n, TRUE), g = sample(c("no", "yes"), n, TRUE),
                h = sample(c("k", "l", "m", "n"), n, TRUE), w = runif(n, .5, 2))
d$h[d$f == "p" & d$h == "n"] <- "k"  # an empty cell
d$y <- with(d, 1 + a + .4 * b * (g == "yes") + .6 * (f == "q") + .3 * a * b + .4 * (h == "m") + rnorm(n))
d[] <- lapply(d, function(v) if (is.numeric(v)) round(v, 3) else factor(v))
write.csv(d, "random.csv", row.names = FALSE, quote = FALSE)

variables <- c("a", "b", "log(c)", "f", "g", "h", "poly(c, 2)", "I(b^2)")
random_terms <- function(count, join) replicate(count, paste(sample(variables, sample(1:3, 1, prob = c(6, 3, .5))), collapse = join))

# R's add1 codes every candidate in one matrix. Where that changes the model's own fit, its table is of another model.
misscored <- function(m, scope) {
  table <- tryCatch(add1(m, scope), error = function(e) NULL)
  !is.null(table) && abs(table[[total(m)]][1] / deviance(m) - 1) > if (inherits(m, "glm")) 1e-7 else 1e-9
}

random_case <- function(response = "y", family = NULL, weights_column = "w") {
  join <- if (runif(1) < .7) "*" else ":"
  right <- paste(c(if (runif(1) < .2) "0", random_terms(sample(1:4, 1), join)), collapse = " + ")
  formula <- paste(response, "~", right)
  scope <- paste("~", paste(c(".", random_terms(sample(1:3, 1), join)), collapse = " + "))
  weights <- if (runif(1) < .25 || weights_column == "trials") weights_column
  m <- fit(formula, weights, family); upper <- update(formula(m), scope)
  if (ncol(model.matrix(upper, d)) > 36 || !length(setdiff(labels_of(upper), labels_of(m)))) return(random_case(response, family, weights_column))
  sequential <- anova(m); dropped <- drop1(m); added <- add1(m, upper)
  if (misscored(m, upper)) for (term in rownames(added)) {
    refit <- if (term == "<none>") m else update(m, paste("~ . +", term))
    added[term, c("Df", total(m))] <- c(if (term == "<none>") NA else refit$rank - m$rank, deviance(refit))
  }
  if (!is.null(family)) {
    m$coefficients <- coef(update(m, start = replace(coef(m), is.na(coef(m)), 0)))  # a step more, for more digits
    # Under separation, R may diverge, or lose sight of a dependency.
    failed <- max(added$Deviance) > deviance(m) + 1e-6 || sum(!is.na(coef(m))) != qr(model.matrix(m))$rank
    if (failed) return(random_case(response, family, weights_column))
  }
  direction <- sample(c("both", "backward", "forward"), 1, prob = c(2, 1, 1)); criterion <- sample(c("aic", "bic"), 1)
  lower <- if (runif(1) < .2) paste("~", labels_of(m)[1]) else "~ 1"
  s <- step(m, list(lower = as.formula(lower), upper = upper), direction = direction, k = if (criterion == "aic") 2 else log(n), trace = 0)
  visited <- list(m)
  for (move in as.character(s$anova$Step)[-1]) visited <- c(visited, list(update(visited[[length(visited)]], paste("~ .", move))))
  path <- path_of(s)
  path$terms <- I(labels_of(visited[[length(visited)]]))  # R may return a model one rejected move past its path
  rows <- function(x, columns) c(list(index = I(trimws(rownames(x)))), lapply(columns, function(name) I(x[[name]])))
  list(formula = formula, family = family, weights = weights, scope = scope, lower = lower, direction = direction, criterion = criterion,
       coef = I(unname(coef(m))), anova = rows(sequential, c(df = "Df", if (is.null(family)) c(ss = "Sum Sq") else c(deviance = "Resid. Dev"))),
       drop1 = rows(dropped, c(df = "Df", total(m))), add1 = rows(added, c(df = "Df", total(m))),
       path = if (direction == "backward" || !any(sapply(visited, misscored, upper))) path)
}
save_cases(replicate(300, random_case(), simplify = FALSE), "random.json")

public_case <- function(data, formula, scope, direction, criterion = "aic", family = NULL) {
  parts <- strsplit(data, "/")[[1]]
  d <<- get(data(list = parts[2], package = parts[1], envir = environment()))
  m <- fit(formula, NULL, family); upper <- update(formula(m), scope)
  scale <- if (criterion == "cp") sigma(fit(upper))^2 else 0
  k <- switch(criterion, bic = log(nobs(m)), aic = 2, cp = 2, as.numeric(criterion))
  printed <- capture.output(s <- step(m, upper, scale = scale, direction = direction, k = k))
  list(data = data, formula = formula, family = family, scope = scope, direction = direction, criterion = criterion, path = path_of(s),
       printed = if (data %in% c("datasets/swiss", "MASS/Pima.tr")) printed)
}
save_cases(list(
  public_case("datasets/swiss", "Fertility ~ Agriculture + Examination", "~ . + Education + Catholic", "both"),
  public_case("datasets/LifeCycleSavings", "sr ~ .", "~ .^2", "both"),
  public_case("MASS/UScrime", "log(y) ~ .", "~ .", "backward", "bic"),
  public_case("MASS/UScrime", "y ~ .", "~ .", "both", "cp"),
  public_case("MASS/UScrime", "y ~ 1", "~ M + So + Ed + Po1 + Po2 + LF + U2 + Ineq + Prob", "forward", "4"),
  public_case("MASS/quine", "log(Days + 2.5) ~ Eth * Sex * Age * Lrn", "~ .", "both"),
  public_case("MASS/birthwt", "bwt ~ age + lwt + factor(race) + smoke + ht + ui", "~ .^2", "both"),
  public_case("datasets/npk", "yield ~ factor(block) + N * P * K", "~ .", "backward")
), "public.json")

save_cases(list(
  public_case("MASS/Pima.tr", "type ~ npreg + glu + bp", "~ . + bmi + ped", "both", family = "binomial"),
  public_case("MASS/birthwt", "low ~ age + lwt + factor(race) + smoke + I(ptl > 0) + ht + ui", "~ .^2", "both", family = "binomial"),
  public_case("carData/Mroz", "lfp ~ 1", "~ (k5 + k618 + age + wc + hc + lwg + inc)^2", "forward", "bic", "binomial"),
  public_case("MASS/quine", "Days ~ Eth * Sex * Age * Lrn", "~ .", "backward", "40", "poisson"),
  public_case("MASS/housing", "Freq ~ Sat * Infl * Type * Cont", "~ .", "both", family = "poisson")
), "public_glm.json")

# The rare level of h has no event, and so many models are separated.
n <- 160
d <- data.frame(a = rnorm(n), b = rnorm(n), c = rexp(n), f = sample(c("p", "q", "r"), n, TRUE), g = sample(c("no", "yes"), n, TRUE),
                h = sample(c("k", "l", "m", "n"), n, TRUE, c(4, 4, 4, 1)), times = sample(3, n, TRUE), trials = sample(12, n, TRUE))
eta <- with(d, .8 * a + .6 * b * (g == "yes") + .7 * (f == "q") + .3 * a * b - 30 * (h == "n") - .3)
d$event <- ifelse(runif(n) < plogis(eta), "sick", "fit"); d$share <- rbinom(n, d$trials, plogis(eta / 2 + 14 * (d$h == "n"))) / d$trials
d$count <- rpois(n, exp(eta / 2) * d$trials)
d[] <- lapply(d, function(v) if (is.numeric(v)) v else factor(v)); d[1:3] <- round(d[1:3], 3)
write.csv(d, "random_glm.csv", row.names = FALSE, quote = FALSE)
many <- function(count, ...) lapply(seq_len(count), function(i) suppressWarnings(random_case(...)))
save_cases(c(many(40, "event", "binomial", "times"), many(20, "share", "binomial", "trials"), many(30, "count", "poisson", "times")), "random_glm.json")
