"""The Face Album web app and its command line."""

import gc

# By default Python looks for garbage after every 700 new objects, which slows each start of a command or a worker.
gc.set_threshold(20_000)
