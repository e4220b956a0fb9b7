"""The process that steps Gymnasium environments for rltrain. It runs on Python 3.9 and Gymnasium 0.29 or later."""
