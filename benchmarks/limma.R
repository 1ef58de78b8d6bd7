# Time limma on a matrix: Rscript limma.R MATRIX FEATURES DESIGN JOB REPEATS
# MATRIX holds doubles, sample by sample. The last column of DESIGN is the coefficient of interest.
suppressPackageStartupMessages(library(limma))
arguments <- commandArgs(trailingOnly = TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
design <- as.matrix(read.table(arguments[3]))

job <- switch(arguments[4],
  eBayes = function() eBayes(lmFit(values, design)),
  treat = function() treat(lmFit(values, design), lfc = 0.2),
  # Differences are limma's quickest way to a paired analysis.
  "eBayes of differences" = function() {
    half <- seq_len(ncol(values) / 2)
    eBayes(lmFit(values[, half] - values[, -half], matrix(1, length(half))))
  }
)
seconds <- replicate(as.integer(arguments[5]), {
  gc()
  start <- Sys.time()
  suppressWarnings(job())
  as.double(Sys.time() - start, units = "secs")
})
cat(min(seconds))
