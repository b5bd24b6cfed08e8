"""The command line. Commands import the workflow when they run, so that `hdm` starts quickly."""
