"""The sign-off form, generated from an Eval's pass and fail schemas."""
