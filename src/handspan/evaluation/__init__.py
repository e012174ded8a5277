"""Running a method over a data set."""
