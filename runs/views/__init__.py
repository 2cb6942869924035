"""The pages of Projects, Runs and Requests. They write only through the named actions."""
