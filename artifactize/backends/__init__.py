"""PostgreSQL and S3, as the settings name them."""
