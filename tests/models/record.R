# Writes recorded.json and recorded_glm.json: R's answers on public data sets. Run in this folder: Rscript record.R
library(jsonlite)
invisible(loadNamespace("MASS"))  # its methods profile a glm

# As the tests read them: text becomes a factor with sorted levels, and ordered factors stay ordered.
load_data <- function(name) {
  parts <- strsplit(name, "/")[[1]]
  d <- get(data(list = parts[2], package = parts[1], envir = environment()))
  d[] <- lapply(d, function(v) if (is.factor(v) && !is.ordered(v)) factor(as.character(v)) else v)
  d
}
table_of <- function(x, columns = colnames(x)) {
  list(index = I(trimws(rownames(x))), columns = I(columns), values = signif(unname(as.matrix(x)), 10))
}
marginal <- function(m) suppressMessages(car::Anova(m))
save_cases <- function(cases, path) {
  writeLines(c("[", paste(sapply(cases, toJSON, auto_unbox = TRUE, digits = NA, na = "null", null = "null"), collapse = ",\n"), "]"), path)
}

record <- function(data, formula, weights = NULL) {
  d <- load_data(data)
  m <- eval(bquote(lm(.(as.formula(formula)), d, weights = .(if (!is.null(weights)) as.name(weights)))))
  s <- summary(m); h <- hatvalues(m); rows <- 1:5
  w <- if (is.null(weights)) 1 else weights(m)
  new <- na.omit(d)[rows, ]
  interval <- function(kind) table_of(suppressWarnings(predict(m, new, interval = kind, level = .9, weights = 1)), c("fit", "lower", "upper"))
  vif <- tryCatch(suppressMessages(as.matrix(car::vif(m))[, 1, drop = FALSE]), error = function(e) NULL, warning = function(e) NULL)
  dropped <- drop1(m, test = "F")
  dropped[which(dropped$Df == 0), "Sum of Sq"] <- 0  # R leaves its rounding error there
  printed <- capture.output(print(s))
  list(
    data = data, formula = formula, weights = weights,
    printed = printed[grep("Residuals:", printed):length(printed)],
    scalars = list(n = nobs(m), df_resid = m$df.residual, rss = deviance(m), sigma = s$sigma, rsq = s$r.squared,
                   adjr2 = s$adj.r.squared, f = unname(s$fstatistic[1]), loglik = c(logLik(m)), aic = AIC(m), bic = BIC(m),
                   press = sum(w * (resid(m) / (1 - h))^2)),
    coef_table = table_of(coef(s), c("estimate", "std_error", "t", "p")),
    aliased = I(names(which(is.na(coef(m))))),
    vcov = table_of(vcov(m)[1:2, ]),
    confint = table_of(confint(m, level = .99), c("lower", "upper")),
    anova = table_of(anova(m), c("df", "ss", "ms", "f", "p")),
    marginal = table_of(marginal(m), c("ss", "df", "f", "p")),
    drop1 = table_of(dropped, c("df", "ss", "rss", "aic", "f", "p")),
    rows = table_of(cbind(fitted(m), resid(m))[rows, ], c("fitted", "residuals")),
    influence = table_of(cbind(h, weighted.residuals(m) / s$sigma, rstandard(m), rstudent(m), resid(m) / (1 - h), cooks.distance(m), dffits(m), covratio(m))[rows, ],
                         c("hat", "scaled", "rstandard", "rstudent", "press", "cooks_d", "dffits", "covratio")),
    dfbetas = table_of(dfbetas(m)[rows, ]),
    confidence = interval("confidence"), prediction = interval("prediction"),
    vif = if (!is.null(vif)) table_of(vif, "vif")
  )
}

cases <- list(
  record("datasets/swiss", "Fertility ~ ."),
  record("datasets/swiss", "Fertility ~ Agriculture + Catholic + I(Agriculture + Catholic) + Infant.Mortality", "Education"),
  record("datasets/LifeCycleSavings", "sr ~ pop15 + pop75 + dpi + ddpi"),
  record("datasets/stackloss", "stack.loss ~ 0 + Air.Flow + Water.Temp"),
  record("datasets/cars", "dist ~ speed + pmax(0, speed - 15)"),
  record("datasets/cars", "sqrt(dist) ~ poly(speed, 3)", "speed"),
  record("datasets/warpbreaks", "breaks ~ wool * tension"),
  record("datasets/warpbreaks", "log(breaks) ~ wool + relevel(tension, \"M\")"),
  record("datasets/ToothGrowth", "len ~ 0 + supp + factor(dose)"),
  record("datasets/npk", "yield ~ factor(block) + factor(N) * factor(P) * factor(K)"),
  record("datasets/esoph", "ncases ~ agegp + alcgp + ncontrols"),
  record("MASS/whiteside", "Gas ~ Insul / Temp - 1"),
  record("MASS/birthwt", "bwt ~ age * smoke + log(lwt) + factor(race) + I(ptl > 0)"),
  record("carData/Prestige", "prestige ~ education + log2(income) + type", "education")
)
save_cases(cases, "recorded.json")

record_glm <- function(data, formula, family, weights = NULL) {
  d <- load_data(data)
  if (!is.null(weights)) d$w <- eval(str2lang(weights), d)
  m <- eval(bquote(glm(.(as.formula(formula)), .(family), d, weights = .(if (!is.null(weights)) quote(w)), epsilon = 1e-9)))
  # R's errors use the weights from before its last step, so it takes one more.
  again <- update(m, start = replace(coef(m), is.na(coef(m)), 0)); rows <- 1:5
  printed <- capture.output(print(summary(again)))
  link <- suppressWarnings(predict(again, na.omit(d)[rows, ], se.fit = TRUE))
  mean_at <- function(z) family(m)$linkinv(link$fit + z * link$se.fit)
  full <- !anyNA(coef(m))
  vif <- tryCatch(suppressMessages(as.matrix(car::vif(again))[, 1, drop = FALSE]), error = function(e) NULL, warning = function(e) NULL)
  list(
    data = data, formula = formula, family = family, weights = weights,
    printed = printed[grep("Residuals:", printed):grep("^AIC", printed)],
    scalars = list(n = nobs(m), df_resid = m$df.residual, deviance = deviance(m), null_deviance = m$null.deviance,
                   loglik = c(logLik(m)), aic = AIC(m), bic = BIC(m)),
    coef_table = table_of(coef(summary(again)), c("estimate", "std_error", "z", "p")),
    aliased = I(names(which(is.na(coef(m))))),
    vcov = table_of(vcov(again)[1:2, ]),
    wald = table_of(confint.default(again, level = .99), c("lower", "upper")),
    profile = if (full) table_of(confint(profile(m, del = .05, maxsteps = 100)), c("lower", "upper")),
    anova = table_of(anova(m, test = "Chisq"), c("df", "lrt", "df_resid", "deviance", "p")),
    marginal = table_of(marginal(m), c("lrt", "df", "p")),
    drop1 = table_of(drop1(m, test = "LRT"), c("df", "deviance", "aic", "lrt", "p")),
    rows = table_of(cbind(fitted(again), resid(again))[rows, ], c("fitted", "residuals")),
    influence = table_of(cbind(hatvalues(again), resid(again, "pearson"), rstandard(again), rstudent(again), cooks.distance(again), dffits(again), covratio(again))[rows, ],
                         c("hat", "pearson", "rstandard", "rstudent", "cooks_d", "dffits", "covratio")),
    dfbetas = table_of(dfbetas(again)[rows, ]),
    predictions = table_of(cbind(link$fit, mean_at(0), mean_at(qnorm(.05)), mean_at(qnorm(.95))), c("link", "fit", "lower", "upper")),
    vif = if (!is.null(vif)) table_of(vif, "vif"),
    robust = table_of(cbind(sqrt(diag(sandwich::vcovHC(again, "HC0")))), "error")
  )
}

save_cases(list(
  record_glm("MASS/birthwt", "low ~ age + lwt + factor(race) + smoke * ui + I(ptl > 0) + ht", "binomial"),
  record_glm("MASS/Pima.tr", "type ~ .", "binomial"),
  record_glm("MASS/Pima.tr2", "type ~ 0 + glu + bp + poly(age, 2)", "binomial", "npreg + 1"),
  record_glm("MASS/menarche", "I(Menarche / Total) ~ Age + I(Age^2)", "binomial", "Total"),
  record_glm("datasets/infert", "case ~ spontaneous + induced + I(spontaneous + induced) + education + offset(age / 30)", "binomial"),
  record_glm("carData/Cowles", "volunteer ~ sex + neuroticism * extraversion", "binomial"),
  record_glm("datasets/warpbreaks", "breaks ~ wool * tension", "poisson"),
  record_glm("MASS/Insurance", "Claims ~ factor(District) + I(Age == \">35\") + offset(log(Holders))", "poisson"),
  record_glm("MASS/quine", "Days ~ Eth + Sex + Age * Lrn", "poisson"),
  record_glm("carData/Ornstein", "interlocks ~ 0 + nation + log(assets)", "poisson", "1 + (assets > 1000)")
), "recorded_glm.json")
