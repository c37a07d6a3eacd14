# R's own backward elimination, with the fit that it starts from.
prepare <- function(job, text, frame) {
  formula <- as.formula(text)
  list(call = function() step(lm(formula, frame), trace = 0), read = function(fit) fit$anova[["Resid. Dev"]])
}
