# BranchGLM's default search, for bench/glm.py. Prints its seconds and the best value of the criterion.
# Usage: Rscript BranchGLM.R FILE.csv binomial|poisson AIC|BIC THREADS
suppressMessages(library(BranchGLM))

args <- commandArgs(trailingOnly = TRUE)
data <- read.csv(args[1], stringsAsFactors = TRUE)
threads <- as.integer(args[4])
seconds <- system.time(
  found <- VariableSelection(
    y ~ ., data = data, family = args[2], link = if (args[2] == "binomial") "logit" else "log",
    metric = args[3], parallel = threads > 1, nthreads = threads, showprogress = FALSE
  )
)[["elapsed"]]
cat(seconds, format(found$bestmetrics[1], digits = 12), "\n")
