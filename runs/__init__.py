"""The engine: Snapshots, plans, Runs, Executions and Receipts."""
