"""The command line. Commands import the workflow when they run, so that `hdm` starts quickly."""

import atexit
import gc

# By default Python looks for cycles every 700 objects, which costs a good part of start-up and of big imports.
gc.set_threshold(500_000)
# Its last search for them, at exit, would take a fifth of a short command.
atexit.register(gc.freeze)
