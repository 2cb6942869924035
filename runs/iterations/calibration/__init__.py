"""Calibration: an Iteration that puts past sign-offs to models, and counts who agrees."""
