import signal

# A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
