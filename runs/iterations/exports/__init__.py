"""A report in the formats that leave the portal."""
