# L0Learn, a heuristic, with its swaps. Its path skips sizes, so a size gets the best model that is no larger.
library(L0Learn)

prepare <- function(job, first, second) {
  list(
    call = function() L0Learn.fit(first, second, penalty = "L0", algorithm = "CDPSI", maxSuppSize = job$nvmax),
    read = function(fit) {
      held <- as.matrix(fit$beta[[1]]) != 0
      rss <- apply(held, 2, function(columns) sum(lm.fit(cbind(1, first[, columns]), second)$residuals^2))
      sapply(seq_len(job$nvmax), function(size) min(rss[colSums(held) <= size]))
    }
  )
}
