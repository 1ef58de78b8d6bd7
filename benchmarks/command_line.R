# The job of `priorfree compare`, in limma: Rscript command_line.R TABLE SAMPLES OUT
suppressMessages(library(limma))
paths <- commandArgs(trailingOnly = TRUE)
values <- as.matrix(read.csv(paths[1], row.names = 1))
samples <- read.csv(paths[2])
group <- factor(samples$group, levels = c("control", "case"))
fit <- eBayes(lmFit(values[, samples$sample], model.matrix(~group)))
write.csv(topTable(fit, coef = 2, number = Inf, sort.by = "none"), paths[3])
