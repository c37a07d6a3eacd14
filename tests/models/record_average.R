# Writes recorded_average.json: MuMIn's averages of the models near the best. Run in this folder: Rscript record_average.R
library(jsonlite)
library(MuMIn)  # 1.47.1
options(na.action = "na.fail")

record <- function(data, formula, family, criterion, within, weights = NULL) {
  parts <- strsplit(data, "/")[[1]]
  d <- get(data(list = parts[2], package = parts[1], envir = environment()))
  d[] <- lapply(d, function(v) if (is.factor(v)) factor(as.character(v)) else v)
  d <<- d
  fitter <- if (family == "gaussian") quote(lm()) else bquote(glm(family = .(family), epsilon = 1e-14))
  full <- eval(as.call(c(as.list(fitter), formula = as.formula(formula, globalenv()), data = quote(d), weights = if (!is.null(weights)) as.name(weights))), globalenv())
  offsets <- grep("^offset", getAllTerms(full), value = TRUE)
  all <- suppressMessages(dredge(full, rank = c(aic = "AIC", aicc = "AICc", bic = "BIC")[[criterion]], fixed = if (length(offsets)) offsets))
  near <- all[all$delta <= within, ]
  average <- model.avg(near, fit = TRUE); table <- summary(average)$coefmat.full
  list(data = data, formula = formula, family = family, criterion = criterion, within = within, weights = weights,
       delta = near$delta, best = near[[which(names(near) == "delta") - 1]][1],
       names = rownames(table), estimate = unname(table[, 1]), std_error = unname(table[, "Std. Error"]), importance = as.list(c(sw(average))),
       response = unname(predict(average, head(d), type = "response")),
       link = unname(predict(average, head(d), se.fit = TRUE)$fit))  # without se.fit, it leaves out the offset
}

cases <- list(
  record("datasets/swiss", "Fertility ~ Agriculture + Examination + Education + Catholic + Infant.Mortality", "gaussian", "aicc", 10),
  record("MASS/birthwt", "bwt ~ age * smoke + log(lwt) + factor(race) + ht + ui", "gaussian", "bic", 8, "age"),
  record("MASS/Pima.tr", "type ~ npreg + glu + bp + skin + bmi + ped + age", "binomial", "aicc", 6),
  record("MASS/birthwt", "low ~ age + lwt + factor(race) + smoke * ui + ht", "binomial", "aic", 4),
  record("MASS/Insurance", "Claims ~ factor(District) + Group + Age + log(Holders) + offset(log(Holders))", "poisson", "aicc", 12)
)
writeLines(c("[", paste(sapply(cases, toJSON, auto_unbox = TRUE, digits = I(10), null = "null"), collapse = ",\n"), "]"), "recorded_average.json")
