"""Imported only by the process from which workers are forked, so that they share all this."""

import gc

import analytics.running.workers  # noqa: F401

gc.freeze()  # a collection writes to every object, and so would copy its page
