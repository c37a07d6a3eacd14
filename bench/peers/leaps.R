# leaps. From a formula its table is timed too, as ours is.
library(leaps)

prepare <- function(job, first, second) {
  if (is.character(first)) {
    formula <- as.formula(first)
    return(list(call = function() summary(regsubsets(formula, second, nvmax = job$nvmax)), read = function(s) s$rss))
  }
  method <- if (job$task %in% c("forward", "seqrep")) job$task else "exhaustive"
  list(
    call = function() {
      regsubsets(first, second, nvmax = job$nvmax, nbest = job$nbest, method = method, really.big = TRUE)
    },
    read = function(fit) {
      models <- summary(fit) # with dependent columns, it holds one size more than was asked for
      models$rss[rowSums(models$which) <= job$nvmax + 1]
    }
  )
}
