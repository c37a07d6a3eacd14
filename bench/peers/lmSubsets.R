# lmSubsets, through its matrix interface. Its sizes count the intercept.
suppressMessages(library(lmSubsets))

prepare <- function(job, x, y) {
  search <- function(design, response) lmSubsets_fit(design, response, nmax = job$nvmax + 1, nbest = job$nbest)
  rss <- function(fit) with(fit$submodel, RSS[!is.na(RSS) & SIZE <= job$nvmax + 1])
  if (job$task == "many") {
    designs <- lapply(asplit(x, 1), function(one) cbind(1, one))
    responses <- lapply(asplit(y, 1), as.vector)
    return(list(call = function() Map(search, designs, responses), read = function(fits) sapply(fits, rss)))
  }
  design <- cbind(1, x)
  if (job$task == "subsets") {
    return(list(call = function() search(design, y), read = rss))
  }
  n <- length(y)
  penalty <- if (job$criterion == "aic") 2 else log(n)
  list(
    call = function() lmSelect_fit(design, y, penalty = toupper(job$criterion)),
    # IC is -2 log-likelihood, with the intercept and the variance among the penalised parameters.
    read = function(fit) n / (2 * pi) * exp((fit$submodel$IC - 2 * penalty) / n - 1)
  )
}
