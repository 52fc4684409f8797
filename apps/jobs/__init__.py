"""Background work: a row for each job, held by a worker's lease."""
