# Times one R solver on one job, as worker.py does for Python.
# Usage: Rscript worker.R ADAPTER FOLDER BUDGET
arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
folder <- arguments[2]
budget <- as.numeric(arguments[3])
job <- dget(file.path(folder, "job.R"))

read_array <- function(file, shape) drop(array(readBin(file.path(folder, file), "double", prod(shape)), shape))
second <- read_array("second.bin", job$second)
if (is.null(job$formula)) {
  first <- read_array("first.bin", job$first)
} else {
  first <- job$formula
  second <- setNames(as.data.frame(second), job$names)
}
if (length(dim(second)) == 1) second <- as.vector(second)

say <- function(...) {
  cat(..., "\n")
  flush(stdout())
}

time_calls <- function(calls) {
  sink(nullfile())
  on.exit(sink())
  start <- Sys.time()
  suppressWarnings(for (i in seq_len(calls)) result <<- solver$call())
  as.numeric(Sys.time() - start, units = "secs") / calls
}

solver <- prepare(job, first, second)
invisible(gc())
say("ready")
times <- time_calls(1)
say("ran")
spent <- times
while (spent < budget * (if (length(times) < 3) 3 else 1)) {
  calls <- ceiling(0.02 / min(times))
  times <- c(times, time_calls(calls))
  spent <- spent + calls * times[length(times)]
}
say("result", sprintf("%.17g", c(median(times), NaN, suppressWarnings(solver$read(result)))))
