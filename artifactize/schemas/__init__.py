"""JSON Schemas of the files that people write, for their editors.

They accept whatever the readers do, and refuse what can be told from one value alone.
"""
