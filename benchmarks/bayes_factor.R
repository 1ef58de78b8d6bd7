# Prints the seconds that each two-sample t statistic takes. Arguments: m, n and the statistics.
suppressMessages(library(BayesFactor))
given <- as.numeric(commandArgs(trailingOnly = TRUE))
t <- given[-(1:2)]
job <- function() vapply(t, function(one) ttest.tstat(one, given[1], given[2])$bf, numeric(1))
cat(min(replicate(3, system.time(job())[["elapsed"]])) / length(t))
